"""Parsed ratings on disk, mapped into memory when their file is opened again.

An entry is an Arrow stream of one row, with an array in each cell, and then the ratings' digest.
"""

import json
import operator
import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from hdi_bench.caches import parsed_cache
from hdi_bench.data import arrow
from hdi_bench.data.ids import Ids
from hdi_bench.data.ratings import Ratings, Reading
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.data.reader.long_arrays import thread_count
from hdi_bench.source_digest import package_digest
from hdi_bench.threads import parallel_map

SMALLEST_FILE = 2**20
"""Smaller files are parsed as quickly as an entry is written."""
_ARRAYS = ("users", "items", "values", "times")
_IDS = ("user_ids", "item_ids")
_FLAGS = ("undirected", "interactions")


def cached(path: Path, options: ReadOptions, read: Callable[[], Ratings]) -> Ratings:
    """Return the cached ratings of `path` and `options`, or call `read` and cache its result."""
    started, status = time.time_ns(), path.stat()
    if not stat.S_ISREG(status.st_mode) or status.st_size < SMALLEST_FILE:
        return read()
    cache, key, version = parsed_cache(), (path.resolve(), dict(options)), _version(status)
    entry = cache.read(key, thread_count())
    if entry and (ratings := _open(entry, version, options)):
        return ratings
    ratings = read()
    # A second edit within one tick of the file system's clock would leave the version as it is.
    changed = status.st_ctime_ns if os.name == "posix" else status.st_mtime_ns
    tick = 2 * 10**9 if changed % 10**7 == 0 else 2 * 10**7
    size = len(ratings) * (12 if ratings.times is None else 20)
    with suppress(OSError):
        if started - changed > tick and _version(path.stat()) == version and size < cache.max_bytes:
            cache.write(key, lambda stream: _store(stream, version, ratings), thread_count())
    return ratings


def _version(status: os.stat_result) -> str:
    """Of the file and the code that reads it. The change time shows edits that restore mtime."""
    file = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return f"{file} {package_digest('data', 'arrays.py')}"


def _store(stream: BinaryIO, version: str, ratings: Ratings) -> None:
    fields = vars(ratings)
    arrays = {name: arrow.to_arrow(fields[name]) for name in _ARRAYS if fields[name] is not None}
    arrays |= {name: fields[name].text for name in _IDS}
    cells = [
        pa.LargeListArray.from_arrays(arrow.to_arrow(np.array([0, len(array)])), array)
        for array in arrays.values()
    ]
    facts = {name: fields[name].integer for name in _IDS}
    facts |= {"reading": asdict(ratings.reading)} | {name: fields[name] for name in _FLAGS}
    metadata = {"version": version, "facts": json.dumps(facts)}
    row = pa.RecordBatch.from_arrays(cells, list(arrays), metadata=metadata)
    with pa.ipc.new_stream(stream, row.schema) as writer:
        tasks = [lambda: ratings.digest, lambda: writer.write(row)]
        parallel_map(operator.call, tasks, thread_count())
    stream.write(ratings.digest.encode())


def _open(entry: memoryview, version: str, options: ReadOptions) -> Ratings | None:
    stream = pa.ipc.open_stream(pa.py_buffer(entry))
    if stream.schema.metadata[b"version"] != version.encode():
        return None
    row, facts = stream.read_next_batch(), json.loads(stream.schema.metadata[b"facts"])
    fields = {name: facts[name] for name in _FLAGS}
    fields["reading"] = Reading(**facts["reading"])
    for name in row.schema.names:
        array = row[name].values
        fields[name] = Ids(array, facts[name]) if name in _IDS else arrow.to_numpy(array)
    ratings = Ratings(**fields, declared_scale=options.scale)
    vars(ratings)["digest"] = str(entry[-64:], "ascii")
    return ratings
