import os
from pathlib import Path

import pytest

REAL_DATA = os.environ.get("HDI_BENCH_DATA")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    """No test reaches a real host, or the user's own data and cache."""
    monkeypatch.setenv("HDI_BENCH_OFFLINE", "1")
    monkeypatch.delenv("HDI_BENCH_MIRROR", raising=False)
    monkeypatch.setenv("HDI_BENCH_DATA", str(tmp_path_factory.mktemp("data")))
    monkeypatch.setenv("HDI_BENCH_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def real_data(monkeypatch):
    """Call with a path under HDI_BENCH_DATA to get the file, or to skip the test without it."""

    def find(name):
        if not REAL_DATA or not (Path(REAL_DATA) / name).exists():
            pytest.skip(f"needs the real {name} under HDI_BENCH_DATA")
        monkeypatch.setenv("HDI_BENCH_DATA", REAL_DATA)
        return Path(REAL_DATA) / name

    return find
