"""The one rule for a file or folder that a user names: what is there is replaced only with --force."""

import os
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from vhaf.errors import InputError
from vhaf.storage import scratch_beside

# For an output that is a folder: the files in it that an earlier run of the same command wrote.
OwnFiles = Callable[[Path], Collection[str]]


def check_replacing(target: object, force: bool, foreign: Collection[str] = ()) -> None:
    """For a `target` that exists. Not even --force removes the `foreign` files in a folder."""
    if foreign:
        raise InputError(
            f"{target} already exists and holds other files, such as {min(foreign)!r}; "
            "give --out a new or empty folder"
        )
    if not force:
        raise InputError(f"{target} already exists; give --out another name, or pass --force to replace it")


def check_free(target: Path, force: bool = False, own_files: OwnFiles | None = None) -> None:
    """To be called before the work starts. With `own_files` the output is a folder, and otherwise a file."""
    if not os.path.lexists(target):
        return
    if target.is_dir() != bool(own_files):
        kinds = "a file, not a folder" if own_files else "a folder, not a file"
        raise InputError(f"{target} already exists and is {kinds}; give --out another name")
    if not own_files:
        check_replacing(target, force)
    elif any(target.iterdir()):
        own = set(own_files(target))
        names = (path.relative_to(target).as_posix() for path in target.rglob("*") if not path.is_dir())
        other = next((name for name in names if name not in own), None)  # one is enough, in a large folder
        check_replacing(target, force, [other] if other else [])


@contextmanager
def new_output(target: Path, force: bool = False, own_files: OwnFiles | None = None) -> Iterator[Path]:
    """A path to fill, which then becomes `target`. If that name was taken meanwhile, both are kept."""
    target = target.resolve() if own_files else target
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch_beside(target) as partial:
        yield partial
        try:
            check_free(target, force, own_files)
            if force and own_files and target.exists():  # it is removed with the scratch folder
                target.rename(partial.with_name(f"old-{target.name}"))
            if not (force or own_files):
                target.touch(exist_ok=False)  # of two writers, only one gets past this
            partial.replace(target)  # never a folder that holds anything
        except (InputError, OSError):
            if not os.path.lexists(target):
                raise
            kept = partial.rename(target.with_stem(f"{target.stem}-{secrets.token_hex(3)}"))
            raise InputError(
                f"{target} already exists and was left as it is. The result is in {kept}"
            ) from None
