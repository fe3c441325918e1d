"""Failures that users can act on. The command line shows each as one message and an exit code."""

from collections.abc import Iterable
from difflib import get_close_matches

_SYNONYMS = {
    **dict.fromkeys(("learning_rate", "lr_all", "eta"), "lr"),
    **dict.fromkeys(("regularization", "lambda", "reg_all", "weight_decay"), "reg"),
    **dict.fromkeys(("factors", "n_factors", "dimensions", "k"), "rank"),
    **dict.fromkeys(("epochs", "n_epochs", "max_epochs"), "max_iterations"),
}
"""What other tools call a setting."""


class HdiBenchError(Exception):
    """A run or a download failed."""

    exit_code = 1


class InputError(HdiBenchError, ValueError):
    """A config, file or argument cannot be used as given."""

    exit_code = 2


class DownloadError(HdiBenchError):
    """A catalogue dataset is not on disk and could not be fetched."""


class DivergedError(HdiBenchError):
    """Training left the finite numbers."""


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid name, or all of them when none is near."""
    names = list(valid)
    known = {word: name for word, name in _SYNONYMS.items() if name in names}
    known |= {name.lower(): name for name in names}
    nearest = [known[word] for word in get_close_matches(wrong.lower(), known, n=1)]
    if nearest:
        return f"Did you mean '{nearest[0]}'?"
    return f"Valid names: {', '.join(names) or 'none'}."
