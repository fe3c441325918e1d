"""Compiling with numba: flags that keep NaN visible, and a disk cache that cannot go stale."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

from hdi_bench.kernels.jit.disk_cache import DiskCache
from hdi_bench.source_digest import package_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would let the compiler assume that NaN never occurs, hiding divergence.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function, **options: bool) -> Function:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable.

    The name identifies the compiled code, on disk and in the process. It carries a digest of all
    kernel source and of the closure, whose values must have a stable `repr`.
    """
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    identity = repr((package_digest("kernels", "arrays.py"), closure, numba.config.BOUNDSCHECK))
    function.__qualname__ += "_" + hashlib.sha256(identity.encode()).hexdigest()[:16]
    compiled = numba.njit(nogil=True, fastmath=FAST_MATH, error_model="numpy", **options)(function)
    compiled._cache = DiskCache(f"{function.__module__}.{function.__qualname__}")
    return cast(Function, compiled)


def borrowing_kernel(function: Function) -> Function:
    """A `kernel` that allocates nothing, and so need not count the references to its arrays.

    Counting takes an atomic operation for each array that is passed to an inlined function.
    """
    return kernel(function, _nrt=False)


def inline(function: Function) -> Function:
    """Mark a function to be compiled into the kernels that call it."""
    options = {"fastmath": FAST_MATH, "error_model": "numpy", "forceinline": True}
    return cast(Function, numba.njit(**options)(function))


@dataclass(frozen=True)
class Call:
    """A call that is being compiled: its arguments' numba types and LLVM values."""

    context: Any
    builder: Any
    types: Any
    values: Any

    def cast(self, position: int, kind: Any) -> Any:
        """Return the argument at `position`, converted to the numba type `kind`."""
        return self.context.cast(self.builder, self.values[position], self.types[position], kind)

    def literal(self, position: int) -> Any:
        """Return the Python value of the compile-time constant at `position`."""
        return self.types[position].literal_value


def instruction(result_type: Callable[..., Any]) -> Callable[[Callable[[Call], Any]], Any]:
    """Make a function that emits LLVM instructions callable from kernels.

    `result_type` names the arguments, and maps their numba types to the result's.
    """

    def define(emit: Callable[[Call], Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            result = emit(Call(context, builder, signature.args, values))
            return context.get_dummy_value() if result is None else result

        @wraps(emit)
        def resolve(_context: Any, *kinds: Any) -> Any:
            return result_type(*kinds)(*kinds), lower

        context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        arguments = inspect.signature(result_type).parameters.values()
        resolve.__signature__ = inspect.Signature([context, *arguments])  # type: ignore[attr-defined]
        return intrinsic(prefer_literal=True)(resolve)

    return define
