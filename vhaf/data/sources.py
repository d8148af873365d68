"""Which files the `data` setting stands for, and which split each belongs to."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from vhaf.data import fewasp, hub
from vhaf.data.audit_sheets import is_audit_sheet
from vhaf.data.corrections import correcting
from vhaf.data.formats import OPENERS
from vhaf.data.formats.marked_lines import SUFFIXES, open_marked_lines
from vhaf.data.notes import Notes, quoted, some
from vhaf.data.options import ReadOptions
from vhaf.data.own_tables import holds_suggestions
from vhaf.errors import InputError
from vhaf.settings import unknown

SPLITS = ("train", "val", "test")
NAMES = ("sample", *fewasp.FOLDERS)
SAMPLE = Path(__file__).with_name("sample")

DataSource = str | Path | Mapping[str, str]  # a name, a file, a folder, or a file for each split

_SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def locate(
    source: DataSource, options: ReadOptions, notes: Notes, needed: Sequence[str] = SPLITS
) -> dict[str, list[Path]]:
    """The files of each split. Data without a split is all under `train`, which the others are taken from."""
    if isinstance(source, Mapping):
        for name in source.keys() - _SPLIT_WORDS.keys():
            raise InputError(unknown("split", name, SPLITS))
        files = {
            _SPLIT_WORDS[name]: _files(Path(path).expanduser(), options) for name, path in source.items()
        }
    elif isinstance(source, str) and source in fewasp.FOLDERS:
        files = {split: [fewasp.fetch(source, split)] for split in (SPLITS if options.resplit else needed)}
    elif isinstance(source, str) and source.startswith(hub.PREFIX):
        fetched = hub.fetch(source)
        files = {_SPLIT_WORDS[name]: paths for name, paths in fetched.items() if name in _SPLIT_WORDS}
        others = [quoted(name) for name in fetched if files and name not in _SPLIT_WORDS]
        notes.add("splits of other names, left out", len(others), some(others))
        files = files or {"train": list(chain.from_iterable(fetched.values()))}
    else:
        path = SAMPLE if source == "sample" else Path(source).expanduser()
        if not source or not path.exists():
            raise InputError(
                f"{source} does not exist; give a file, a folder, hf:OWNER/NAME for a Hugging Face data set, "
                f"or one of {', '.join(NAMES)}"
            )
        named = _named_splits(path, options, notes) if path.is_dir() else {}
        files = named or {"train": _files(path, options)}
    if options.resplit:
        return {"train": list(chain.from_iterable(files.values()))}
    return {split: files[split] for split in SPLITS if split in files}


def audit_sheets(
    source: DataSource, files: Mapping[str, list[Path]], options: ReadOptions, notes: Notes
) -> list[Path]:
    """Those that lie beside the source's `files`, and those that `--corrections` names."""
    paths, stated = list(chain.from_iterable(files.values())), stated_audit_sheets(options)
    is_used = stated or any(correcting(options.corrections, path) for path in paths)
    if options.corrections not in (None, "none") and not is_used:
        notes.warnings.append(f"--corrections: {options.corrections} is no file of the data or of an audit")
    folders = {path.parent for path in paths}
    if not isinstance(source, Mapping) and source not in NAMES:
        folders.add(Path(source).expanduser())
    others = {path for folder in folders for path in folder.glob("[!.~]*")}.difference(paths)
    return sorted({path.resolve() for path in (*filter(is_audit_sheet, others), *stated)})


def stated_audit_sheets(options: ReadOptions) -> list[Path]:
    names = {options.corrections, *options.corrections.split(",")} if options.corrections else ()
    return [path for name in names if is_audit_sheet(path := Path(name.strip()).expanduser())]


def data_entries(folder: Path, options: ReadOptions) -> list[Path]:
    """A folder's data files and subfolders, without hidden files, Excel's locks and files about the data."""
    beside = [
        Path(name).expanduser().resolve() for name in (options.descriptions, options.class_names) if name
    ]

    def is_data(path: Path) -> bool:
        if path.resolve() in beside or hub.BOOKKEEPING.fullmatch(path.name) or is_audit_sheet(path):
            return False
        if path.suffix.lower() in SUFFIXES:
            with suppress(InputError):
                return open_marked_lines(path, options) is not None
        return path.suffix.lower() in OPENERS

    try:
        visible = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    return [path for path in visible if path.is_dir() or is_data(path)]


def _files(path: Path, options: ReadOptions) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := [entry for entry in data_entries(path, options) if not entry.is_dir()]:
        return files
    raise InputError(
        f"{path} has no data file ({', '.join(OPENERS)}); give a file or the folder that holds it"
    )


def _named_splits(folder: Path, options: ReadOptions, notes: Notes) -> dict[str, list[Path]]:
    entries = data_entries(folder, options)
    files = [path for path in entries if not path.is_dir()]
    exact: dict[str, Path] = {}
    for path in entries:
        if (split := _SPLIT_WORDS.get(path.stem.lower())) and exact.setdefault(split, path) != path:
            raise InputError(f"{folder} has both {exact[split].name} and {path.name}; keep one")
    if exact:
        suggested = [path for path in files if path not in exact.values() and _only_trains(path, options)]
        others = [quoted(path.name) for path in files if path not in (*exact.values(), *suggested)]
        notes.add("files that are not named after a split, left out", len(others), some(others))
        return _with_training({split: _files(path, options) for split, path in exact.items()}, suggested)
    # Longer names, such as reviews_train.csv or test-00000.parquet, count only if every file has one.
    named, suggested = dict[str, list[Path]](), []
    for path in files:
        splits = {
            _SPLIT_WORDS[word] for word in re.findall("[a-z]+", path.stem.lower()) if word in _SPLIT_WORDS
        }
        if len(splits) == 1:
            named.setdefault(splits.pop(), []).append(path)
        elif _only_trains(path, options):
            suggested.append(path)
        else:
            return {}
    return _with_training(named, suggested)


def _only_trains(path: Path, options: ReadOptions) -> bool:
    return bool(correcting(options.corrections, path)) or holds_suggestions(path, options)


def _with_training(splits: dict[str, list[Path]], more: list[Path]) -> dict[str, list[Path]]:
    return splits | {"train": [*splits.get("train", ()), *more]} if more else splits
