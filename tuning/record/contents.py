"""Which files in a search folder the search wrote. Users keep files there too, and only these may go."""

import json
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from tuning.record import record as names
from tuning.record.folder import PARTIAL_NAME, Folder, StorageError
from tuning.record.pinned import MODELS
from tuning.record.record import Record
from tuning.record.split import ROWS
from tuning.record.tables import scores_files
from vhaf.encoder.source import is_model_file
from vhaf.prediction.manifest import MANIFEST

_AT_THE_TOP = (
    *(names.ANALYSIS, names.REPORT, names.SUMMARY, names.TRIALS_TABLE),
    *(names.VALIDATION, ROWS, names.LINKS),
)
_LABEL_WORDS = re.compile(r"label-words/\d+-\w+/[0-9a-f]{32}\.parquet")


def model_files(model: Folder) -> list[str]:
    """Those that a model folder's manifest names, and last the manifest. None if it cannot be read."""
    with suppress(StorageError, ValueError, LookupError, TypeError):
        listed = json.loads(model.read(MANIFEST))["files"]
        return [*sorted(model.files().keys() & listed), MANIFEST]
    return []


def download_model(model: Folder, target: Path) -> None:
    for name in model_files(model):
        model.download(name, target / name)


def written_files(record: Record) -> list[str]:
    """A file comes before the one that names it, so a deletion that is cut short can be repeated."""
    folder, present = record.folder, record.folder.files()
    found = [f"{names.BEST}/{name}" for name in model_files(folder / names.BEST)]
    kept_models = {f"{MODELS}/{revision}" for revision in record.search.revisions.values()}
    found += [
        str(path)
        for path in map(PurePosixPath, present)
        if (str(path.parent) in kept_models and is_model_file(path.name))
        or (str(path.parent) == names.PROMOTIONS and names.PROMOTION_NAME.fullmatch(path.name))
        or _LABEL_WORDS.fullmatch(str(path))
        or PARTIAL_NAME.match(path.name)
    ]
    found += [name for trial in record.search.frozen for name in trial.files]
    for trial in record.trials:
        found += scores_files(trial)
        own = (*trial.files, *record.strays(trial), names.TRIAL)
        found += [f"{names.trial_path(trial.number)}/{name}" for name in own]
    if names.IGNORE in present and folder.read(names.IGNORE).startswith(names.IGNORED.partition(b"\n")[0]):
        found.append(names.IGNORE)
    return [
        name
        for name in dict.fromkeys([*found, *_AT_THE_TOP, names.SEARCH])
        if name in present and folder.contains(name)
    ]
