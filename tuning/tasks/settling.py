"""Settles a search's study, where that depends on the data, the cluster or an earlier search."""

from collections.abc import Callable
from contextlib import suppress
from itertools import product

from tuning.record.lookup import Found, choose_folder, find_search
from tuning.record.record import Record
from tuning.studies.study import Study
from tuning.tasks import task_type
from tuning.tasks.task import Task
from tuning.terminal import say
from vhaf.data.episodes import EpisodeShape
from vhaf.data.row_split import EarlierSplit
from vhaf.data.sources import NAMES
from vhaf.encoder.vocabulary import misfit, plain_tokenizer
from vhaf.errors import InputError, NoEpisodesError

OWN = "own"


def load_task(study: Study, split: EarlierSplit | None = None, earlier: Record | None = None) -> Task:
    """The `earlier` search's reading options hold too, if they find its sentences again in this data."""
    options = earlier.study.read.model_dump(exclude_defaults=True) if earlier else {}
    if earlier and (
        taken := {key: options[key] for key in options if key not in study.read.model_fields_set}
    ):
        with suppress(InputError):
            task = task_type(study).load(study.model_copy(update={"read": study.read.but(taken)}), split)
            before, after = (each.validation().table["text"].to_pylist() for each in (earlier, task))
            if set(before) & set(after):
                flags = ", ".join(f"--{key.replace('_', '-')}" for key in taken)
                say(f"Reading:   with {flags}, as in {earlier.folder.name}")
                return task
    return task_type(study).load(study, split)


def default_task(
    name: str, reason: str, named: Callable[[str], Study], load: Callable[[Study], Task]
) -> tuple[str, Task]:
    """The default study `name`, or `own` for data that gives no episodes."""
    study = named(name)
    try:
        task = load(study)
    except NoEpisodesError:
        own = None
        with suppress(InputError):
            own = named(OWN)
        if not own or own.episode != EpisodeShape():  # the flags are those of episodes, so those were wanted
            raise
        say(f"Study:     {OWN} (the data has too few classes with enough sentences for episodes)")
        return OWN, load(own)
    say(f"Study:     {name}{reason}")
    if study.data not in NAMES:
        say(f"           It trains for classes that come later. For this data's classes: vhaf search {OWN}")
    return name, task


def settle(task: Task, name: str, out: str | None, *, has_gpus: bool) -> tuple[Task, Found]:
    """A search keeps the encoders that it began with, wherever it resumes."""
    ways = [task.settled(multilingual=a, on_gpus=b) for a, b in product((False, True), repeat=2)]
    fingerprint = ways[0].fingerprint()
    if not (found := find_search(out, name, [each.study for each in ways], fingerprint)):
        study = task.settled(multilingual=needs_multilingual(task), on_gpus=has_gpus).study
        found = Found(choose_folder(out, name, ways[0].study, fingerprint), study)
    return task.under(found.study), found


def needs_multilingual(task: Task) -> bool:
    return bool(task.study.multilingual_encoder and vocabulary_warning(task))


def vocabulary_warning(task: Task) -> str | None:
    """None if the vocabulary of any of its encoders fits the sentences."""
    texts, warning = task.validation().table["text"].to_pylist(), None
    for encoder in reversed(task.study.choices("encoder")):
        with suppress(InputError):  # a tokenizer that only transformers can run cannot be asked
            if not (warning := misfit(texts, encoder, plain_tokenizer(encoder))):
                break
    return warning
