"""Labels that were given one verdict at a time, or by several people."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from vhaf.data.cells import tidy_text
from vhaf.data.columns import LABELS
from vhaf.data.formats.table import Table
from vhaf.data.label_objects import Labels
from vhaf.data.notes import Notes, quoted
from vhaf.data.sentences import Sentences


class Vote(NamedTuple):
    person: Hashable
    yes: Labels
    about: Labels | None = None  # the classes that it judges, if not all
    when: str = ""  # an ISO time, where the file has one


class Item(NamedTuple):
    number: int
    text: Any
    votes: Sequence[Vote]  # none for a row that nobody has labelled


def tally(table: Table, tasks: Iterable[Item], found: Sentences, notes: Notes) -> Sentences:
    """A class holds where most of those who judged it say so. Where they tie, or none did, it is unknown."""
    ballots, numbers, idle = defaultdict[str, list[Vote]](list), dict[str, int](), list[int]()
    for number, cell, votes in tasks:
        try:
            text = tidy_text(cell)
        except ValueError as error:
            raise table.error(number, error) from None
        if votes:
            ballots[text] += votes
            numbers.setdefault(text, number)
        elif text:
            idle.append(number)
    classes = {name for votes in ballots.values() for vote in votes for name in vote.yes}
    found.unknown, shared, disputed = [], 0, list[int]()
    for text, votes in ballots.items():
        people, yes, no = _count(votes, classes)
        found.numbers.append(numbers[text])
        found.texts.append(text)
        found.labels.append(tuple(sorted(name for name in yes if yes[name] > no[name])))
        found.unknown.append(tuple(sorted(name for name in classes if yes[name] == no[name])))
        shared += people > 1
        disputed += [numbers[text]] * any(no[name] for name in yes)
    found.declined = set(found.numbers)
    found.unknown = found.unknown if any(found.unknown) else None
    if idle and not ballots:
        raise table.error(
            0, "no row has been labelled; skipped rows, drafts and a model's suggestions do not count"
        )

    def first(rows: list[int]) -> str:
        return f"first: {table.path.name}, {table.unit} {rows[0]}" if rows else ""

    notes.add("rows that were skipped or not yet labelled, left out", len(idle), first(idle))
    notes.add(
        "sentences that several people labelled",
        shared,
        "a class needs most of them; a tie leaves it unknown",
    )
    notes.add("sentences on which they disagree", len(disputed), first(disputed))
    return found


def _count(votes: Sequence[Vote], classes: set[str]) -> tuple[int, Counter[str], Counter[str]]:
    """The people, and how many of them give and deny each class. A later answer replaces their own."""
    said = defaultdict[Hashable, dict[str, bool]](dict)
    for person, yes, about, _ in sorted(votes, key=lambda vote: vote.when):
        said[person] |= dict.fromkeys(classes if about is None else about, False) | dict.fromkeys(yes, True)
    pairs = [pair for own in said.values() for pair in own.items()]
    return (
        len(said),
        Counter(name for name, has in pairs if has),
        Counter(name for name, has in pairs if not has),
    )


def chosen_questions(table: Table, questions: Iterable[str], stated: str | None) -> list[str]:
    """Of a form's questions, those whose answers are the classes."""
    form = replace(table, columns=list(dict.fromkeys(questions)), rows=lambda _: iter(()), header_row=0)
    everything, usual = list(range(len(form.columns))), LABELS.matches(form.columns)
    if stated:
        if not all(each.candidates(form.columns) for each in LABELS.stating(stated).listed(form.columns)):
            raise form.error(
                0, f"the form has no question {quoted(stated)}", *form.which(LABELS, everything).answers
            )
        return [form.columns[at] for at in form.positions(LABELS.stating(stated))]
    if len(everything) > 1 and len(usual) != 1:
        raise form.which(LABELS, everything)
    return [form.columns[at] for at in usual or everything]
