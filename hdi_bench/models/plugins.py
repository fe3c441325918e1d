"""Loading plug-ins: from a file that the user names, or from installed packages' entry points."""

import hashlib
import sys
from functools import cache
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType

from hdi_bench.errors import InputError
from hdi_bench.models.origins import blaming, is_users_file
from hdi_bench.models.registry import PARTS

ENTRY_POINTS = "hdi_bench.plugins"
_MODULES: dict[Path, list[str]] = {}


def load_plugin(file: str | Path) -> None:
    """Run a Python file, which can import the modules beside it. Loading it again sees edits."""
    path = Path(file).resolve()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the plug-in {file}: {error.strerror}.") from error
    module = ModuleType(f"hdi_bench_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    _forget([module.__name__, *_MODULES.get(path, [])])
    known = set(sys.modules)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    invalidate_caches()
    # A .pyc file is trusted for an edit of the same size within the same second.
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with blaming():
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.dont_write_bytecode = writing
        _MODULES[path] = [name for name in users_modules() if name not in known]


def users_modules() -> dict[str, ModuleType]:
    return {
        name: module
        for name, module in list(sys.modules.items())
        if (file := vars(module).get("__file__")) and is_users_file(file)
    }


def _forget(modules: list[str]) -> None:
    for name in modules:
        sys.modules.pop(name, None)
    for name in [name for name, entry in PARTS.items() if entry.part.__module__ in modules]:
        del PARTS[name]


@cache
def load_installed_plugins() -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS):
        try:
            with blaming():
                entry.load()
        except InputError as error:
            raise InputError(f"The installed plug-in {entry.value} failed: {error}") from error
