"""Where a part's code comes from: for messages that point at it, and digests that follow it."""

import ast
import hashlib
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hdi_bench.errors import HdiBenchError, InputError
from hdi_bench.settings import Settings

PACKAGE = Path(__file__).parents[1]
_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def is_built_in(part: Any) -> bool:
    return str(getattr(part, "__module__", "")).partition(".")[0] == "hdi_bench"


def is_users_file(file: str) -> bool:
    """Neither hdi-bench's nor an installed library's."""
    inside = file.startswith(("<frozen", *_LIBRARIES)) or Path(file).is_relative_to(PACKAGE)
    return not inside and not {"site-packages", "dist-packages"} & set(Path(file).parts)


def explain(error: BaseException, suspect: Callable[..., Any] | None = None) -> str:
    """An error in one line, led by the last place in the user's own code that it passed through."""
    what = error.msg if isinstance(error, SyntaxError) else error
    text = str(what) if isinstance(error, HdiBenchError) else f"{type(error).__name__}: {what}"
    places: list[tuple[str | None, int | None]] = []
    if suspect is not None and not is_built_in(suspect):
        places.append((suspect.__code__.co_filename, suspect.__code__.co_firstlineno))
    for frame in traceback.extract_tb(error.__traceback__):
        if is_users_file(frame.filename) or frame.filename in (file for file, _ in places):
            places.append((frame.filename, frame.lineno))
    if isinstance(error, SyntaxError):
        places.append((error.filename, error.lineno))
    return f"{places[-1][0]}, line {places[-1][1]}: {text}" if places else text


@contextmanager
def blaming(suspect: Callable[..., Any] | None = None) -> Iterator[None]:
    """Turn whatever a plug-in raises into an input error that names its line."""
    try:
        yield
    except Exception as error:
        raise InputError(explain(error, suspect)) from error


def digest_of(sources: list[bytes]) -> str:
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(s).digest() for s in sources))).hexdigest()


def source_digest(part: type) -> str:
    """A digest of a plug-in's file or package, and of the user's own modules that it imports."""
    sources: dict[Path, bytes] = {}
    typed = []
    for base in part.__mro__:
        if not is_built_in(base) and base not in Settings.__mro__:
            files = _files_in(_places(base.__module__))
            for file in files:
                _read(file, sources)
            if not files:  # typed into a notebook or a prompt
                typed.append(_compiled_text(base).encode())
    return digest_of([*sources.values(), *typed])


def _places(module: str) -> list[Path]:
    """The file of a module, or the folders of the package that holds it. Nothing is imported."""
    top = module.partition(".")[0]
    places: list[Any] = [getattr(sys.modules.get(top), "__file__", None)]
    with suppress(ImportError, ValueError):
        if spec := find_spec(top):
            places = [*(spec.submodule_search_locations or [spec.origin or ""])]
    return [Path(place) for place in places if place]


def _files_in(places: Iterable[Path]) -> list[Path]:
    return [file for path in places for file in ([path] if path.is_file() else path.rglob("*.py"))]


def _read(file: Path, sources: dict[Path, bytes]) -> None:
    if file in sources:
        return
    sources[file] = file.read_bytes()
    with suppress(SyntaxError, ValueError):  # an extension module, or a file that is never imported
        for name in _imports(sources[file]):
            for imported in _files_in(p for p in _places(name) if is_users_file(str(p))):
                _read(imported, sources)


def _imports(source: bytes) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def _compiled_text(value: Any, depth: int = 4) -> str:
    """A class's methods, with the numbers and functions that they name."""
    if inspect.isclass(value):
        return repr([_compiled_text(member) for member in vars(value).values()])
    if inspect.iscode(value):
        return repr((value.co_code, value.co_names, [_compiled_text(c) for c in value.co_consts]))
    if inspect.isfunction(value) and depth:
        named = inspect.getclosurevars(value)
        used = [
            v
            for v in (*named.nonlocals.values(), *named.globals.values())
            if not inspect.isclass(v)
        ]
        return repr((_compiled_text(value.__code__), [_compiled_text(v, depth - 1) for v in used]))
    return repr(value) if isinstance(value, int | float | str | tuple | list) else ""
