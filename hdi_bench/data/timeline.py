"""A whole column of times, put together from blocks."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from hdi_bench.arrays import Times
from hdi_bench.data.columns import Growing
from hdi_bench.data.options import option
from hdi_bench.data.table import shown
from hdi_bench.data.times import MICROSECONDS, Stamps

_DAY = 86_400
_SPREADSHEET_EPOCH = 25_569


class TimeColumn:
    """Collects blocks of times. Only the whole column can show which day order it has."""

    def __init__(self) -> None:
        self._times = Growing(np.int64)
        self._orders = {True, False}
        self._month_first: list[tuple[int, Times]] = []
        self._doubt = ""
        self.problem = ""

    def append(self, stamps: Stamps, place: Callable[[int], str]) -> None:
        if self.problem:
            return
        readings = stamps.readings
        self._orders &= set(readings)
        if not readings:
            found = f"{shown(stamps.cell)} is not a time" if stamps.cell else "the time is missing"
            self.problem = f"at {place(stamps.row)} {found}."
        elif not self._orders:
            self.problem = "some dates have the day first and others the month."
        else:
            if len(readings) == 2 and readings[True][stamps.row] != readings[False][stamps.row]:
                self._month_first.append((len(self._times), readings[False]))
                self._doubt = self._doubt or f"at {place(stamps.row)} {shown(stamps.cell)}"
            self._times.append(readings[True in readings])

    def finish(self) -> Times | None:
        """Microseconds since 1970, or None with a `problem`."""
        times = self._times.release()
        if not self.problem and len(self._orders) == 2 and self._doubt:
            self.problem = (
                f"{self._doubt} may have the day or the month first. Set {option('day_first')}, "
                "or --month-first."
            )
        if self.problem:
            return None
        if True not in self._orders:
            for start, block in self._month_first:
                times[start : start + len(block)] = block
        _convert_day_numbers(times)
        return times


def _convert_day_numbers(times: Times) -> None:
    """Redo a column that counts a spreadsheet's days or spells 20240131. The order stays."""
    if times[0] > 21_001_232 * MICROSECONDS:
        return
    low, high = times.min() // MICROSECONDS, times.max() // MICROSECONDS
    if low >= _SPREADSHEET_EPOCH and high < 3 * _SPREADSHEET_EPOCH:
        times -= _SPREADSHEET_EPOCH * MICROSECONDS
        times *= _DAY
    elif low >= 19_000_101 and high <= 21_001_231:
        numbers, rows = np.unique(times // MICROSECONDS, return_inverse=True)
        spelt = [f"{n // 10_000}-{n // 100 % 100:02}-{n % 100:02}" for n in numbers.tolist()]
        with suppress(ValueError):
            times[:] = np.array(spelt, "datetime64[us]").view(np.int64)[rows]
