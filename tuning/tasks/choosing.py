"""Which study a search runs, where that depends on the data or on the cluster."""

from collections.abc import Callable
from contextlib import suppress

from tuning.record.lookup import Found, choose_folder, find_search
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


def default_task(
    name: str, reason: str, study_named: Callable[[str], Study], earlier: EarlierSplit | None = None
) -> tuple[str, Task]:
    """The default study `name`, or `own` for data that gives no episodes."""
    study = study_named(name)
    try:
        task = task_type(study).load(study)
    except NoEpisodesError:
        own = None
        with suppress(InputError):
            own = study_named(OWN)
        if not own or own.episode != EpisodeShape():  # the flags are those of episodes, so those were wanted
            raise
        say(f"Study:     {OWN} (the data has too few classes of their own for episodes)")
        return OWN, task_type(own).load(own, earlier)
    say(f"Study:     {name}{reason}")
    if study.data not in NAMES:
        say(f"           It trains for new classes. For a classifier of these classes: vhaf search {OWN}")
    return name, task


def settled(task: Task, name: str, out: str | None, *, has_gpus: bool) -> tuple[Task, Found]:
    """A search keeps the encoders that it began with, wherever it resumes."""
    asked, fingerprint = task.study, task.fingerprint()
    meanings = [each for study in (asked, asked.in_another_language()) for each in (study, study.on_gpus())]
    if not (found := find_search(out, name, meanings, fingerprint)):
        study = for_the_language(task).study
        found = Found(choose_folder(out, name, asked, fingerprint), study.on_gpus() if has_gpus else study)
    return task.under(found.study), found


def for_the_language(task: Task) -> Task:
    study = task.study
    if study.multilingual_encoder and vocabulary_warning(task):
        return task.under(study.in_another_language())
    return task


def vocabulary_warning(task: Task) -> str | None:
    """None if the vocabulary of any of its encoders fits the sentences."""
    texts, warning = task.validation().table["text"].to_pylist(), None
    for encoder in reversed(task.study.choices("encoder")):
        with suppress(InputError):  # a tokenizer that only transformers can run cannot be asked
            if not (warning := misfit(texts, encoder, plain_tokenizer(encoder))):
                break
    return warning
