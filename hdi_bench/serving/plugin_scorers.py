"""Finding the class of a saved plug-in scorer among those loaded. A file never makes code run."""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hdi_bench.errors import InputError
from hdi_bench.methods.plugins import load_installed_plugins
from hdi_bench.models.contract import Scorer
from hdi_bench.models.provenance import UNVERIFIED, is_built_in, is_users_file, sources_of
from hdi_bench.models.registry import PARTS
from hdi_bench.serving.model_header import Header

logger = logging.getLogger(__name__)

PREFIX = "plug-in "
"""What a file puts before the class name of a plug-in's scorer."""


def origin_of(scorer: type[Scorer], model: str) -> dict[str, str] | None:
    """Return the name of a scorer's file and the digest of its `model`, or None for a built-in."""
    if is_built_in(scorer):
        return None
    digest = PARTS[model].digest if model in PARTS else None
    return {"file": Path(_file_of(scorer)).name, "digest": digest or UNVERIFIED}


def plugin_scorer(header: Header, path: str | Path) -> type[Scorer]:
    """Return the scorer's class from the plug-in that registers the file's model."""
    if not header.scorer.startswith(PREFIX):
        raise ValueError(f"there is no scorer '{header.scorer}'")
    load_installed_plugins()
    name, model, saved = header.scorer.removeprefix(PREFIX), header.about.model, header.plugin
    holds = f"{path} holds the model '{model}', with the scorer {name} of a plug-in"
    found = _scorers_of(PARTS[model].part, name) if model in PARTS else []
    if saved is not None and found:
        is_unchanged = saved.digest == PARTS[model].digest
        same_file = [scorer for scorer in found if Path(_file_of(scorer)).name == saved.file]
        if not same_file and not is_unchanged and saved.file:
            raise InputError(f"{holds}. It came from {saved.file}, not from the plug-in loaded.")
        if not is_unchanged and UNVERIFIED not in (saved.digest, PARTS[model].digest):
            logger.warning("The plug-in of '%s' has changed since %s was saved.", model, path)
        found = same_file or found
    if not found:
        raise InputError(f"{holds}. Load that plug-in with --plugin FILE.")
    if len(found) > 1:
        raise InputError(f"{holds}, but that plug-in has {len(found)} classes of this name.")
    return found[0]


def _scorers_of(part: type, name: str) -> list[type[Scorer]]:
    """The scorers of this name in the part's own code, or else in installed libraries."""
    # A module that is loaded again leaves its old classes behind, and the newest comes last.
    newest = {(c.__module__, c.__qualname__): c for c in _descendants(Scorer) if c.__name__ == name}
    named = [scorer for scorer in newest.values() if not is_built_in(scorer)]
    files = set(map(str, sources_of(part)))
    own = [c for c in named if c.__module__ == part.__module__ or _file_of(c) in files]
    return own or [scorer for scorer in named if not is_users_file(_file_of(scorer))]


def _descendants(base: Any) -> Iterator[type[Scorer]]:
    for child in base.__subclasses__():
        yield child
        yield from _descendants(child)


def _file_of(scorer: type[Scorer]) -> str:
    return getattr(sys.modules.get(scorer.__module__), "__file__", None) or ""
