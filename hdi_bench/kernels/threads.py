"""Running one kernel on several threads, which claim its work through shared counters."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from llvmlite import binding
from numba import types

from hdi_bench.arrays import Offsets
from hdi_bench.kernels.compiling import Call, inline, instruction
from hdi_bench.kernels.emitting import I64
from hdi_bench.kernels.layout import CACHE_LINE

# Threads start on demand. numba's own pools abort when two runs enter them side by side.
_HELPERS = ThreadPoolExecutor(max_workers=1024, thread_name_prefix="hdi-bench-kernel")

# Bound by name, since a kernel that holds an address cannot be cached.
if sys.platform == "win32":
    _YIELD = ctypes.windll.kernel32.SwitchToThread
else:
    _YIELD = ctypes.CDLL(None).sched_yield
binding.add_symbol("hdi_bench_yield", ctypes.cast(_YIELD, ctypes.c_void_p).value)
_yield_core = types.ExternalFunction("hdi_bench_yield", types.intc())
_SPINS = 20_000


def on_threads(threads: int, function: Callable[..., Any], *arguments: Any) -> None:
    """Call `function(*arguments)` on this thread and on `threads - 1` others, and wait for all."""
    helpers = [_HELPERS.submit(function, *arguments) for _ in range(threads - 1)]
    try:
        function(*arguments)
    finally:
        for helper in helpers:
            if not helper.cancel():  # one that has not started yet would find no work left
                helper.result()


def share_out(threads: int, tasks: Sequence[Callable[[], Any]]) -> None:
    """Do each of some independent tasks once, on up to this many threads."""
    waiting = iter(tasks)
    on_threads(min(threads, len(tasks)), lambda: [task() for task in waiting])


def counters(count: int = 1) -> Offsets:
    """Zeroed counters, each on its own cache line."""
    return np.zeros((count, CACHE_LINE // 8), np.int64)


def _counter(call: Call) -> Any:
    context, builder = call.context, call.builder
    array = context.make_array(call.types[0])(context, builder, call.values[0])
    return builder.gep(array.data, [builder.mul(call.cast(1, types.int64), I64(CACHE_LINE // 8))])


@instruction(lambda counters, index: types.int64)
def claim(call: Call) -> Any:
    """Add one to a counter and return its old value: no two threads get the same."""
    return call.builder.atomic_rmw("add", _counter(call), I64(1), "monotonic")


@instruction(lambda counters, index, value: types.void)
def publish(call: Call) -> None:
    """Set a counter. A thread that observes the value also sees all that was written before."""
    call.builder.store_atomic(call.cast(2, types.int64), _counter(call), "release", 8)


@instruction(lambda counters, index: types.int64)
def _observe(call: Call) -> Any:
    return call.builder.load_atomic(_counter(call), "acquire", 8)


@inline
def wait_until(counters: Offsets, index: int, value: int) -> None:
    """Spin briefly, then make way: on a busy machine the awaited thread may need this core."""
    spins = 0
    while _observe(counters, index) < value:
        spins += 1
        if spins > _SPINS:
            _yield_core()
