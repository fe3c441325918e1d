"""What the built-in trainers share: padded tables, quick checkpoints and a compiled error."""

from typing import TYPE_CHECKING

import numpy as np

from hdi_bench.arrays import Array, Floats
from hdi_bench.data.ratings import Ratings
from hdi_bench.kernels.row_layout import RowLayout, Side
from hdi_bench.models.baselines import mean_rating
from hdi_bench.models.factors import Factors
from hdi_bench.models.gradient.spectrum import limit_spectrum
from hdi_bench.models.gradient.trainer import Trainer
from hdi_bench.models.task import Task
from hdi_bench.threads import parallel_map

if TYPE_CHECKING:
    from hdi_bench.kernels.sgd.grid import Grid

_BYTES_PER_THREAD = 2**22


class TableTrainer(Trainer):
    """Keeps its state in `tables`, of which the first two are the users' and the items' rows."""

    @property
    def layout(self) -> RowLayout:
        """The layout of this trainer's rows."""
        return RowLayout(self.rank, self.biased)

    def start(self, task: Task) -> None:
        self.task, self.mean = task, mean_rating(task.train) if self.biased else 0.0
        self.shared = task.shared.at_width(self.layout.width)  # lasts while a run holds it
        random, counts = task.random("start"), (task.train.n_users, task.train.n_items)
        init = self.largest_start(task.train)
        self.tables = [
            self.layout.table(side, init * (1 - random.random((count, self.rank), np.float32)))
            for side, count in zip(Side, counts, strict=True)
        ]

    def resume(self, factors: Factors) -> None:
        """Replace the start values with these rows, in stars. A rule's or a loss's state is new."""
        self.tables[Side.USER][:] = self.layout.table(
            Side.USER, factors.user_factors, factors.user_bias
        )
        self.tables[Side.ITEM][:] = self.layout.table(
            Side.ITEM, factors.item_factors, factors.item_bias
        )
        if self.biased:
            self.mean = factors.mean

    def limit(self, spectrum: Array) -> None:
        """Shrink the directions of the factors whose singular values are above `spectrum`."""
        limit_spectrum(self.factors_of(self.tables[Side.USER]), self.task.train, spectrum)

    def largest_start(self, train: Ratings) -> float:
        """Return the upper bound of the factors' start values."""
        return self.init

    def memory_for(self, ratings: Ratings, row_tables: int, rating_tables: int) -> int:
        """Return the bytes that these many tables take, with two checkpoints and the result."""
        rows = (3 * row_tables + 2) * (ratings.n_users + ratings.n_items)
        return 4 * rows * RowLayout(self.rank).width + 12 * (1 + rating_tables) * len(ratings)

    def grid_of(self, ratings: Ratings) -> "Grid":
        """Return `ratings` in the order that the kernels visit them, which runs share."""

        def build() -> "Grid":
            from hdi_bench.kernels.sgd.grid import build_grid

            columns = (ratings.users, ratings.items, ratings.values)
            random = self.task.random("order") if ratings is self.task.train else None
            shape = (ratings.n_users, ratings.n_items)
            return build_grid(columns, shape, self.layout.width, random, self.task.threads)

        return self.shared.get(ratings, build)

    def user_rows(self) -> Floats:
        """Return the rows whose dot products with the items' rows are the predictions."""
        return self.tables[Side.USER]

    def error_sums(self, ratings: Ratings) -> tuple[float, float]:
        from hdi_bench.kernels.sgd.passes import error_sums

        grid, items = self.grid_of(ratings), self.tables[Side.ITEM]
        return error_sums(grid, self.user_rows(), items, self.mean, self.task.threads)

    def scorer(self) -> Factors:
        return self.factors_of(self.user_rows())

    def factors_of(self, users: Floats) -> Factors:
        """Return views of these users' rows and of the items' rows."""
        items, lanes = self.tables[Side.ITEM], self.layout.factors
        if not self.biased:
            return Factors(users[:, lanes], items[:, lanes])
        biases = users[:, Side.USER], items[:, Side.ITEM]
        return Factors(users[:, lanes], items[:, lanes], *biases, self.mean)

    def save(self, spare: list[Floats] | None) -> list[Floats]:
        checkpoint = spare or [np.empty_like(table) for table in self.tables]
        _copy(self.tables, checkpoint, self.task.threads)
        return checkpoint

    def restore(self, checkpoint: list[Floats]) -> None:
        _copy(checkpoint, self.tables, self.task.threads)


def _copy(sources: list[Floats], targets: list[Floats], threads: int) -> None:
    threads = min(threads, 1 + sum(table.nbytes for table in sources) // _BYTES_PER_THREAD)

    def copy_share(share: int) -> None:
        for source, target in zip(sources, targets, strict=True):
            rows = slice(len(source) * share // threads, len(source) * (share + 1) // threads)
            target[rows] = source[rows]

    parallel_map(copy_share, range(threads), threads)
