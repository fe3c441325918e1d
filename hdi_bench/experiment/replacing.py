"""When a run may replace the table of an earlier experiment with its name."""

import hashlib
import logging
import os
from collections.abc import Collection
from contextlib import suppress

from hdi_bench.errors import InputError
from hdi_bench.experiment.config.schema import Config
from hdi_bench.experiment.records import DatasetFacts, Manifest
from hdi_bench.experiment.store import Store

logger = logging.getLogger(__name__)


def require_own_name(config: Config, datasets: Collection[DatasetFacts], store: Store) -> None:
    """Raise an `InputError` if another config has taken the name of `config` in `store`."""
    earlier = store.manifest_to_replace(config.name)
    if earlier is None:
        return
    if earlier.config_digests:
        is_own = not set(earlier.config_digests).isdisjoint(_digests(config, datasets, store))
    else:  # from version 0.1.0, so only its text and its data can tell
        real = {facts.digest for facts in earlier.datasets.values() if not facts.synthetic}
        shares_data = any(facts.digest in real for facts in datasets)
        is_own = earlier.config == config.written or shares_data or not real
    if not is_own:
        raise InputError(
            f"The name '{config.name}' in {store.folder} is taken by another config than "
            f"{config.path or 'this dict'}. Use another results folder, or another `name:`. "
            f"To replace the table instead, delete {store.manifest_path(config.name)}: its runs "
            "stay stored."
        )


def replace_manifest(manifest: Manifest, config: Config, store: Store) -> Manifest:
    """Store and return `manifest`, marked as that of `config`.

    An earlier one that lists other runs is kept aside, and a warning says how to get it back.
    """
    earlier = store.manifest_to_replace(manifest.name)
    unlisted = earlier.record_keys - manifest.record_keys if earlier else set()
    dropped = [key for key in unlisted if store.has_record(key)]
    if earlier and dropped:
        logger.warning(
            "The new table of '%s' leaves out %d of the earlier table's runs. They stay stored. "
            "To get that table back, copy %s over %s.",
            *(manifest.name, len(dropped), store.keep_aside(earlier)),
            store.manifest_path(manifest.name),
        )
    digests = _digests(config, manifest.datasets.values(), store)
    marked = manifest.model_copy(update={"config_digests": digests})
    store.write_manifest(marked)
    return marked


def _digests(config: Config, datasets: Collection[DatasetFacts], store: Store) -> list[str]:
    """Any one of these identifies a config. Results are shared, so they hold no path as text."""
    own_data = sorted({facts.digest for facts in datasets if not facts.catalogued})
    path = config.path and config.path.resolve()  # None for a dict, so one dict may replace another
    signs = [str(path), [config.original, own_data]]  # through an edit; through a move or a copy
    if path is not None:
        with suppress(ValueError):  # on another drive
            signs.append(os.path.relpath(path, store.folder.resolve()))  # if both folders moved
    return [hashlib.sha256(repr(sign).encode()).hexdigest()[:32] for sign in signs]
