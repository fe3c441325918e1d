"""Compiling with numba: flags that keep NaN visible, and a disk cache that cannot go stale."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would let the compiler assume that NaN never occurs, hiding divergence.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


@cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable.

    numba's cache watches only the file that defines a function. The name therefore carries a digest
    of the whole package and of the closure, whose values must have a stable `repr`.
    """
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    identity = repr((_source_digest(), closure, numba.config.BOUNDSCHECK))
    function.__qualname__ += "_" + hashlib.sha256(identity.encode()).hexdigest()[:16]
    compiled = numba.njit(nogil=True, fastmath=FAST_MATH, error_model="numpy")(function)
    with suppress(RuntimeError):  # no writable cache folder
        compiled.enable_caching()
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A helper that is compiled into the kernels that call it."""
    options = {"fastmath": FAST_MATH, "error_model": "numpy", "forceinline": True}
    return cast(Function, numba.njit(**options)(function))
