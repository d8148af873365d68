"""Reads users' files: into a corpus, as a support set, as class descriptions, or as texts to label."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from vhaf.data.blank_rows import settled
from vhaf.data.cells import folded, tidy_text
from vhaf.data.class_columns import MARKS_LAYOUT, POLARITY_LAYOUT
from vhaf.data.columns import CLASS, DESCRIPTION, POSITIONS
from vhaf.data.corpus import Corpus
from vhaf.data.corrections import corrected
from vhaf.data.formats import open_table
from vhaf.data.formats.json_records import read_document
from vhaf.data.formats.table import Table
from vhaf.data.formats.text import check_file
from vhaf.data.label_objects import Labels
from vhaf.data.layouts import UNKNOWN_COLUMN
from vhaf.data.limits import MAX_CLASSES
from vhaf.data.notes import Notes, quoted, some, tell_columns
from vhaf.data.options import DEFAULTS, ReadOptions
from vhaf.data.own_tables import read_together
from vhaf.data.polarity import MIXED
from vhaf.data.questions import Options, asking
from vhaf.data.rows import Rows
from vhaf.data.sentences import Sentences
from vhaf.data.slips import without_slips
from vhaf.data.sources import SAMPLE, stated_audit_sheets
from vhaf.data.suggestions import AT_RANDOM
from vhaf.data.suspicions import suspicions
from vhaf.data.tools import TOOLS
from vhaf.errors import InputError

_SHOWN_ROWS = 5


@dataclass
class Reader:
    """Reads labelled files, and keeps what it understood of each and what it left out."""

    options: ReadOptions = DEFAULTS
    notes: Notes = field(default_factory=Notes)
    files: list[dict[str, Any]] = field(default_factory=list)
    keeps_unlabelled: bool = False
    parsed: dict[Path, tuple[Table, Sentences]] | None = None  # to share with a reader of the same files

    def corpus(self, paths: Sequence[Path]) -> Corpus:
        files = self.sentences(paths, keeps_blanks=True)  # episodes leave them out either way
        columns = (
            zip(file.texts, file.labels, file.example_of or file.labels, strict=True) for file in files
        )
        corpus = Corpus.from_rows(row for row in chain.from_iterable(columns) if row[0] and row[2])
        if not len(corpus):
            names = some(map(quoted, files[0].label_columns))
            raise InputError(f"{paths[0]}: no sentence has a label in {names}; check --labels-column")
        labelled = sum(sum(map(all, zip(file.texts, file.labels, strict=True))) for file in files)
        self.notes.add("repeated sentences, merged with their labels", labelled - len(corpus))
        return corpus

    def sentences(
        self, paths: Sequence[Path], parts: Collection[Sequence[Path]] = (), *, keeps_blanks: bool = False
    ) -> list[Sentences]:
        """Where `parts` are given, only the files within each can correct one another."""

        def read(more: Options) -> list[Sentences]:
            reader = Reader(self.options.but(more)) if more else self
            return reader._sentences(paths, parts or [paths], keeps_blanks)

        return asking(read)

    def _sentences(
        self, paths: Sequence[Path], parts: Collection[Sequence[Path]], keeps_blanks: bool
    ) -> list[Sentences]:
        options, parsed = self.options, {} if self.parsed is None else self.parsed
        read_together(paths, options, self.notes, parsed)
        # Copies, since their labels may be respelt.
        found = {path: replace(parsed[path][1]) for path in paths}
        for file in found.values() if options.no_polarity else ():
            file.polarities, file.polarity_columns = [], []
        found = without_slips(found, options.skip_labels, self.notes)
        if not keeps_blanks and any(any(each.labels) for each in found.values()):
            found = settled(found, options.blank_rows, self.notes)
        for part in parts:
            own = {path: found[path] for path in part}
            found |= corrected(own, options.corrections, self.notes, skips_blanks=keeps_blanks)
        files = [found[path] for path in paths]
        for path, file in zip(paths, files, strict=True):
            self._describe(parsed[path][0], file)
        if not any(any(file.texts) for file in files):
            raise InputError(f"{paths[0]}: there is no sentence in the column {quoted(files[0].text_column)}")
        if len(uses := _uses(files)) > MAX_CLASSES:
            raise InputError(
                f"{paths[0]}: {len(uses):,} different labels is over the limit of {MAX_CLASSES:,}; "
                "check --labels-column and --label-separator"
            )
        self.merge_spellings(files)
        for path, file in zip(paths, files, strict=True):
            if not (parsed[path][0].fewasp or path.parent == SAMPLE):
                tell_columns(
                    path, text=[file.text_column], labels=file.label_columns, polarities=file.polarity_columns
                )
        self.notes.warnings += suspicions(files, is_described=bool(self.options.descriptions))
        return files

    def _describe(self, table: Table, found: Sentences) -> None:
        path = table.path
        if table.header_row and POSITIONS.fullmatch(self.options.text_column or ""):
            self.notes.add(
                "first rows taken as a header", 1, f"{quoted(found.text_column)}; else pass --no-header"
            )
        self.notes.add("rows above the header, skipped", max(table.header_row - 1, 0), f"in {path.name}")
        rows = zip(found.numbers, found.texts, found.labels, strict=True)
        partial = [(number, bool(text)) for number, text, labels in rows if bool(text) != bool(labels)]
        unlabelled = f"unlabelled rows, {'kept as background' if self.keeps_unlabelled else 'left out'}"
        for has_text, kind in (True, unlabelled), (False, "rows with labels but no text, left out"):
            if numbers := [number for number, text in partial if text == has_text]:
                self.notes.add(kind, len(numbers), f"first: {path.name}, {table.unit} {numbers[0]}")
        used = {found.text_column, *found.label_columns, UNKNOWN_COLUMN, *found.polarity_columns}
        used |= {name.partition(".")[0] for name in used}
        ignored = (
            []
            if table.fewasp or found.layout in TOOLS
            else [name for name in table.columns if name and name not in used]
        )
        if found.layout in (MARKS_LAYOUT, POLARITY_LAYOUT):
            self.notes.add("columns not taken as classes", len(ignored), some(map(quoted, ignored)))
        self.files.append(
            {
                "path": str(path),
                "rows": sum(map(any, zip(found.texts, found.labels, strict=True))),
                "text_column": found.text_column,
                "label_columns": found.label_columns,
                "layout": found.layout,
                "polarities": len(found.polarities),
                "polarity_columns": found.polarity_columns,
                "ignored_columns": ignored,
                "first_rows": [
                    {"text": text, "labels": sorted(set(labels))}
                    for text, labels in islice(
                        (row for row in zip(found.texts, found.labels, strict=True) if row[0]), _SHOWN_ROWS
                    )
                ],
            }
        )

    def descriptions(self, classes: Sequence[str]) -> dict[str, str]:
        """Of those of `classes` that have one, whatever the case of the names."""
        if not self.options.descriptions:
            return {}
        described = {
            folded(name): text
            for name, text in read_descriptions(self.options.descriptions, self.options).items()
        }
        bare = [quoted(name) for name in classes if described and folded(name) not in described]
        self.notes.add("classes without a description, which go by their name", len(bare), some(bare))
        return {name: described[folded(name)] for name in classes if folded(name) in described}

    def merge_spellings(self, files: list[Sentences]) -> None:
        """Kept apart, "Food" could be trained on and "food" tested. The commonest spelling stays."""
        spellings, uses = defaultdict(list), _uses(files)
        for name in sorted(uses, key=lambda name: (-uses[name], name.swapcase())):
            spellings[folded(name)].append(name)
        renamed = {name: names[0] for names in spellings.values() for name in names[1:]}
        merges = some(f"{quoted(old)} into {quoted(new)}" for old, new in renamed.items())
        self.notes.add("labels that differ only in case, merged", len(renamed), merges)
        alike = defaultdict(list)
        for key, names in spellings.items():
            alike[re.sub(r"[\s_.,:!-]", "", key)].append(quoted(names[0]))
        suspects = [" and ".join(names) for names in alike.values() if len(names) > 1]
        self.notes.add("labels that differ only in punctuation, kept apart", len(suspects), some(suspects))
        for file in files if renamed else ():
            file.labels = _rename(file.labels, renamed)
            file.example_of = file.example_of and _rename(file.example_of, renamed)


def _uses(files: list[Sentences]) -> Counter[str]:
    uses: Counter[str] = Counter()
    for labels, count in Counter(chain.from_iterable(file.labels for file in files)).items():
        for name in labels:
            uses[name] += count
    return uses


def _rename(rows: list[Labels], names: Mapping[str, str]) -> list[Labels]:
    renamed = {labels: tuple(names.get(name, name) for name in labels) for labels in set(rows)}
    return [renamed[labels] for labels in rows]


def read_rows(path: str | Path, options: ReadOptions = DEFAULTS) -> Rows:
    """With all that the file says of them."""
    if sheets := stated_audit_sheets(options):
        raise InputError(
            f"--corrections: a model proposed those of {sheets[0].name}, so they would flatter it; "
            "leave the flag out, or give rows that were labelled without a model"
        )
    files = Reader(options).sentences([Path(path).expanduser()])
    labelled = merged_rows(files)
    rows = Rows.of(labelled, sorted({name for _, labels in labelled for name in labels}))
    return replace(
        rows, unknown=unknown_labels(files), polarities=polarities_of(files), picked=picked_texts(files)
    )


def read_labelled(path: str | Path, options: ReadOptions = DEFAULTS) -> list[tuple[str, list[str]]]:
    """Each distinct sentence with its labels, in the file's order. An unlabelled one has an empty list."""
    return merged_rows(Reader(options).sentences([Path(path).expanduser()]))


def merged_rows(files: Sequence[Sentences]) -> list[tuple[str, list[str]]]:
    # FewAsp's sentences also carry labels of its other splits, which are not classes of these files.
    classes = {name for file in files for labels in set(file.example_of or file.labels) for name in labels}
    merged: dict[str, set[str]] = defaultdict(set)
    for file in files:
        for text, labels in zip(file.texts, file.labels, strict=True):
            merged[text].update(labels)
    return [(text, sorted(labels & classes)) for text, labels in merged.items() if text]


def polarities_of(files: Sequence[Sentences]) -> dict[str, dict[str, str]]:
    """Sentence → folded class → its polarity, which is mixed where rows disagree."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for text, name, polarity in chain.from_iterable(file.polarities for file in files):
        if found[text].setdefault(key := folded(name), polarity) != polarity:
            found[text][key] = MIXED
    return dict(found)


def picked_texts(files: Sequence[Sentences]) -> frozenset[str]:
    """Those that `vhaf suggest` chose for what a model made of them, and that no other row has."""
    picked, others = set[str](), set[str]()
    for file in files if any(file.suggested for file in files) else ():
        for number, text in zip(file.numbers, file.texts, strict=True):
            (others if file.suggested.get(number, AT_RANDOM) == AT_RANDOM else picked).add(text)
    return frozenset(picked - others)


def unknown_labels(
    files: Sequence[Sentences], sources: Sequence[Sequence[Sentences]] = ()
) -> dict[str, set[str]]:
    """Sentence → the classes that no row settles for it.

    Each of several `sources`, which divide the files among them, says nothing of a class that it never names.
    """
    sources = sources or [files]
    named = [{name for file in own for labels in set(file.labels) for name in labels} for own in sources]
    spelling = {folded(name): name for names in named for name in names}
    if len(sources) == 1 and not any(file.unknown for file in files):
        return {}
    found: dict[str, set[str]] = {}
    for own, names in zip(sources, named, strict=True):
        unnamed = set(spelling.values()) - names
        for file in own:
            for text, stated in zip(file.texts, file.unknown or repeat(()), strict=False):
                unknown = (
                    unnamed | {spelling.get(folded(name), name) for name in stated} if stated else unnamed
                )
                found[text] = found[text] & unknown if text in found else unknown
    return {text: names for text, names in found.items() if names}


def read_descriptions(path: str | Path, options: ReadOptions = DEFAULTS) -> dict[str, str]:
    """Class → description, from a JSON object or from a table with `class` and `description` columns."""
    path = Path(path).expanduser()
    check_file(path)
    options = ReadOptions(encoding=options.encoding)  # the other options describe the file of sentences
    pairs = _described(read_document(path, options)) if path.suffix.lower() == ".json" else []
    if pairs:
        table = Table(path, [], lambda _: enumerate(pairs, 1), "entry")
        rows = table.rows([])
    else:
        table = open_table(path, options, [CLASS, DESCRIPTION])
        rows = table.rows([table.position(CLASS), table.position(DESCRIPTION)])
    descriptions: dict[str, str] = {}
    for number, cells in rows:
        try:
            name, text = map(tidy_text, cells)
        except ValueError as error:
            raise table.error(number, error) from None
        if name and text and descriptions.setdefault(name, text) != text:
            raise table.error(number, f"{quoted(name)} already has another description; keep one")
    return descriptions


def _described(document: Any) -> list[tuple[str, Any]]:
    """The entries of {class: text} or {class: {"description": text}}, also in groups, as NLU++ has them."""
    if not isinstance(document, dict) or (CLASS.matches([*document]) and DESCRIPTION.matches([*document])):
        return []
    pairs: list[tuple[str, Any]] = []
    for name, value in document.items():
        if isinstance(value, dict):
            pairs += [(name, value["description"])] if "description" in value else _described(value)
        elif isinstance(value, str):
            pairs.append((name, value))
    return pairs
