"""Where datasets and parsed arrays are kept."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from hdi_bench.data.catalogue import Dataset


def data_folders() -> list[Path]:
    """The folders that hold `<dataset>/<file>`. The second stands in for a read-only first."""
    checkout = Path(__file__).parents[2]
    fallback = _from_environment("HDI_BENCH_CACHE", user_cache_path("hdi-bench")) / "datasets"
    in_checkout = (checkout / "pyproject.toml").exists() and (checkout / "datasets").is_dir()
    first = _from_environment("HDI_BENCH_DATA", checkout / "datasets" if in_checkout else fallback)
    return list(dict.fromkeys([first, fallback]))


def cache_folder() -> Path:
    return _from_environment("HDI_BENCH_CACHE", user_cache_path("hdi-bench")) / "parsed"


def stored_file(dataset: Dataset) -> Path | None:
    for folder in data_folders():
        with suppress(OSError):
            if (path := folder / dataset.name / dataset.file).is_file():
                return path
    return None


def writable_folder(name: str) -> Path | None:
    """The first place that can take the dataset `name`."""
    for folder in data_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            existing = folder / name if (folder / name).exists() else folder
            tempfile.TemporaryFile(dir=existing).close()
            return folder / name
    return None


def _from_environment(variable: str, default: Path) -> Path:
    return Path(os.path.expanduser(os.environ.get(variable) or default))  # noqa: PTH111
