"""Loading ratings or pairs from any source. Parsers are imported only when needed."""

import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from tempfile import gettempdir
from typing import Any, TypeVar

import numpy as np

from hdi_bench.data.catalogue.entries import (
    CATALOGUE,
    SYNTHETIC,
    SYNTHETIC_SHAPE,
    CatalogueEntry,
    dataset_names,
)
from hdi_bench.data.catalogue.folders import stored_file, writable_folder
from hdi_bench.data.catalogue.recognition import difference
from hdi_bench.data.doubts import doubts
from hdi_bench.data.ratings import Pairs, Ratings, Reading
from hdi_bench.data.read_options import ReadOptions, is_none, option
from hdi_bench.data.reader.cache import cached
from hdi_bench.errors import InputError, warn_about_data
from hdi_bench.files import scratch_folder

logger = logging.getLogger(__name__)

Data = TypeVar("Data", Ratings, Pairs)
_MEANINGS = {"user", "item", "rating", "count", "time"}
_MEANINGS |= {"scale", "undirected", "day_first", "year_first"}


def load(source: Any, options: ReadOptions | None = None) -> Ratings:
    """Return ratings from a dataset's name, a path, "-", or a table or matrix in memory."""
    options = options or ReadOptions()
    if isinstance(source, Ratings):
        return _declared(source, options)
    if (name := _dataset_name(source)) == SYNTHETIC:
        from hdi_bench.data.synthetic import synthesize

        return _declared(synthesize(*SYNTHETIC_SHAPE), options)
    if name:
        ratings, label = _declared(_load_dataset(CATALOGUE[name]), options), name
    elif isinstance(source, str | os.PathLike):
        path = existing_path(source)
        stem = Path(re.sub(r"(?i)\.(gz|bz2|xz|zst)$", "", path.name)).stem
        ratings = _with_precedent(_read_file, path, options)
        ratings, label = _named(ratings, "stdin" if str(path) == "-" else stem), str(path)
    else:
        ratings = _with_precedent(_read, source, options)
        label = f"the {ratings.reading.form.rpartition('; ')[2]}"
    _report(ratings.reading, label)
    for doubt in doubts(ratings, options):
        logger.warning("%s: %s", label, doubt)
    return ratings


def load_pairs(source: Any, options: ReadOptions | None = None) -> Pairs:
    """Return the user-item pairs of any source that `load` takes. No rating column is needed."""
    from hdi_bench.data.reader.read import read_pairs

    if isinstance(source, Ratings) or _dataset_name(source):
        ratings = load(source, options)
        users, items = ratings.user_ids.take(ratings.users), ratings.item_ids.take(ratings.items)
        return Pairs(users, items, ratings.times, ratings.name, ratings.reading)
    if isinstance(source, str | os.PathLike):
        source = existing_path(source)
    pairs = _with_precedent(read_pairs, source, options or ReadOptions())
    _report(pairs.reading, pairs.name)
    return pairs


def require_available(source: str | Path) -> None:
    """Raise what `load` would for a missing file or dataset, without reading or downloading."""
    name = _dataset_name(source)
    if name is None:
        existing_path(source)
    elif name != SYNTHETIC and not stored_file(CATALOGUE[name]):
        from hdi_bench.data.catalogue.fetch import download_urls

        download_urls(CATALOGUE[name])


def _dataset_name(source: Any) -> str | None:
    return source.lower() if isinstance(source, str) and source.lower() in dataset_names() else None


def existing_path(source: str | os.PathLike[str]) -> Path:
    """Return the path of a file that exists, or of standard input, or raise an `InputError`."""
    text = os.fspath(source)
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises for ~unknown)
    try:
        if text != "-":
            path.stat()
    except (FileNotFoundError, ValueError):
        if "://" in text:
            raise InputError(
                f"{text} is an address. Download the file and give its path."
            ) from None
        near = get_close_matches(path.name.lower(), dataset_names(), n=1)
        hint = f"Did you mean '{near[0]}'?" if near else "`hdi-bench data list` shows the datasets."
        if path.suffix:
            raise InputError(f"There is no file {text}.") from None
        raise InputError(f"There is no file or dataset {text}. {hint}") from None
    except OSError as error:
        raise InputError(f"Cannot read {text:.200}: {error.strerror}.") from error
    return path


def _with_precedent(
    read: Callable[[Any, ReadOptions], Data], source: Any, options: ReadOptions
) -> Data:
    """Read a source with what the model's own file needed: some of it, else none, else all."""
    given, precedent = options.model_dump(exclude_defaults=True), options.precedent
    needed = {key: value for key, value in precedent.options.items() if key not in _MEANINGS}
    # Without these two, a file is often still read, but with other values.
    first = {key: needed[key] for key in ("decimal", "quoting") if key in needed}
    try:
        return read(source, ReadOptions.parse(first | given).following(precedent))
    except InputError:
        can_reread = not isinstance(source, Path) or source.is_file() or source.is_dir()
        for other in ({}, needed):
            if can_reread and other != first:
                with suppress(InputError):
                    return read(source, ReadOptions.parse(other | given).following(precedent))
        raise


def _read(source: Any, options: ReadOptions) -> Ratings:
    from hdi_bench.data.reader.read import read_ratings

    return read_ratings(source, options)


def _read_file(path: Path, options: ReadOptions) -> Ratings:
    if str(path) == "-" or options.precedent.width:
        return _read(path, options)
    return cached(path, options, lambda: _read(path, options))


def _load_dataset(dataset: CatalogueEntry) -> Ratings:
    options = ReadOptions.parse(dataset.options)
    if path := stored_file(dataset):
        ratings = _read_file(path, options)
    else:
        from hdi_bench.data.catalogue.fetch import download_urls, fetch

        download_urls(dataset)
        if writable_folder(dataset.name):
            ratings = _read_file(path := fetch(dataset), options)
        else:
            logger.warning("No data folder is writable, so %s is not kept.", dataset.name)
            with scratch_folder(Path(gettempdir())) as scratch:
                ratings = _read(path := fetch(dataset, scratch), options)
    if problem := difference(dataset, ratings):
        raise InputError(
            f"{path} is not {dataset.name}: {problem}. Delete it to fetch or import the dataset "
            "again, or use it by its path."
        )
    return _named(ratings, dataset.name)


def _named(ratings: Ratings, name: str) -> Ratings:
    named = replace(ratings, name=name)
    vars(named).update(vars(ratings), name=name)  # with the digest, if it is known
    return named


def _declared(ratings: Ratings, options: ReadOptions) -> Ratings:
    """Ratings that are already read take only a scale, or `rating: none`."""
    taken = {"scale", "rating"} if is_none(options.rating) else {"scale"}
    if given := options.model_dump(exclude_defaults=True, exclude=taken):
        name, value = next(iter(given.items()))
        raise InputError(f"{option(name)} is {value!r}, but applies only to a file or a table.")
    if is_none(options.rating) and not ratings.interactions:
        ones = np.ones(len(ratings), np.float32)
        return replace(ratings, values=ones, declared_scale=None, interactions=True)
    if options.scale is not None and ratings.interactions:
        raise InputError(f"{ratings.name} holds interactions, which have no {option('scale')}.")
    if options.scale is None or options.scale == ratings.declared_scale:
        return ratings
    low, high = ratings.values.min(), ratings.values.max()
    with np.errstate(over="ignore"):
        if low < np.float32(options.scale[0]) or high > np.float32(options.scale[1]):
            raise InputError(
                f"{ratings.name}: the ratings run from {low:g} to {high:g}, outside the declared "
                f"{option('scale')} of {options.scale[0]:g} to {options.scale[1]:g}."
            )
    return replace(ratings, declared_scale=options.scale)


def _report(reading: Reading, label: str) -> None:
    if reading.skipped:
        logger.info("%s: skipped above the data: %s", label, reading.skipped)
    for change in reading.changes:
        warn_about_data(f"{label}: {change}")
