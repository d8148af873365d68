"""A local folder, a shared disk or a bucket, in which each file is whole or absent."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, Self
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs

from tuning.terminal import redact
from vhaf.errors import InputError, VhafError, first_line
from vhaf.storage import vhaf_home

PARTIAL = ".partial-"
PARTIAL_NAME = re.compile(rf"{re.escape(PARTIAL)}[0-9a-f]{{8}}-")  # the start of a half-written file's
_SILENCE_SECONDS = 60
_PATIENT_ATTEMPTS = 15  # over about three minutes; Ray gives up a silent node after one


class StorageError(VhafError):
    """The search folder cannot be read or written. No trial is to blame."""


class _PatientS3(fs.S3FileSystem):
    """A class, because Arrow's own forgets how to retry when it is pickled."""

    def __init__(self, options: dict[str, Any]) -> None:
        super().__init__(**options, retry_strategy=fs.AwsStandardS3RetryStrategy(_PATIENT_ATTEMPTS))

    def __reduce__(self) -> tuple[Any, ...]:
        return _PatientS3, super().__reduce__()[1]


@dataclass(frozen=True)
class Folder:
    filesystem: fs.FileSystem
    path: str
    scheme: str = ""  # empty for a disk
    query: str = ""

    @classmethod
    def at(cls, location: str | Path) -> Self:
        if "://" not in str(location):
            return cls(fs.LocalFileSystem(), str(Path(location).expanduser().resolve()))
        try:
            filesystem, path = fs.FileSystem.from_uri(str(location))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"cannot open {redact(str(location))}: {redact(first_line(error))}") from None
        if isinstance(filesystem, fs.LocalFileSystem):
            return cls.at(path)
        if isinstance(filesystem, fs.S3FileSystem):  # a URI cannot ask for more patience than Arrow's 3 s
            _, (options,) = filesystem.__reduce__()
            filesystem = fs.S3FileSystem(**options | {"request_timeout": _SILENCE_SECONDS})
        parts = urlsplit(str(location))
        return cls(
            filesystem, path.rstrip("/"), parts.scheme, redact(f"?{parts.query}") if parts.query else ""
        )

    def patient(self) -> Self:
        """For a worker, which waits out a lost link. A driver must not: its lease would run out meanwhile."""
        if not isinstance(self.filesystem, fs.S3FileSystem):
            return self
        return replace(self, filesystem=_PatientS3(*self.filesystem.__reduce__()[1]))

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=f"{self.path}/{name}")

    def __str__(self) -> str:
        """Where it is, without credentials."""
        return f"{self.scheme}://{self.path}{self.query}" if self.scheme else self.path

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def on_disk(self) -> Path | None:
        return None if self.scheme else Path(self.path)

    def exists(self, name: str) -> bool:
        with self.explaining("read", name):
            return self.filesystem.get_file_info(f"{self.path}/{name}").type != fs.FileType.NotFound

    def is_same_place(self, other: "Folder") -> bool:
        if self.on_disk and other.on_disk:
            return self.on_disk.exists() and other.on_disk.exists() and self.on_disk.samefile(other.on_disk)
        return (self.scheme, self.path) == (other.scheme, other.path)

    def contains(self, name: str) -> bool:
        """False for a file that a link to another folder only makes appear here."""
        return not self.on_disk or (self.on_disk / name).parent.resolve().is_relative_to(self.on_disk)

    def size(self, name: str) -> int | None:
        """None for what is no file."""
        with self.explaining("read", name):
            found = self.filesystem.get_file_info(f"{self.path}/{name}")
        return found.size if found.is_file else None

    def files(self) -> dict[str, int]:
        """The size of every file below this folder, by its relative path."""
        with self.explaining("list", ""):
            found = self.filesystem.get_file_info(
                fs.FileSelector(self.path, allow_not_found=True, recursive=True)
            )
        return {info.path.removeprefix(f"{self.path}/"): info.size for info in found if info.is_file}

    def folders(self) -> list[Self]:
        with self.explaining("list", ""):
            found = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return [self / name for name in sorted(info.base_name for info in found if not info.is_file)]

    def read(self, name: str) -> bytes:
        with self.explaining("read", name), self.filesystem.open_input_stream(f"{self.path}/{name}") as file:
            return file.read()

    def write(self, name: str, content: bytes) -> None:
        with self._replacing(name) as partial, self.filesystem.open_output_stream(partial) as file:
            file.write(content)

    def upload(self, source: Path, name: str) -> None:
        if self.on_disk:
            with self._replacing(name) as partial:
                shutil.copyfile(source, partial)
            return
        # Straight to its name, since a bucket renames by copying, which for a large file outlasts a request.
        # An upload appears only when it is complete, and Ctrl-C cannot cut this call short.
        with self.explaining("write", name):
            target, disk = f"{self.path}/{name}", fs.LocalFileSystem()
            fs.copy_files(str(source.resolve()), target, disk, self.filesystem, chunk_size=2**23)

    def download(self, name: str, target: Path) -> None:
        with self.explaining("read", name), self.filesystem.open_input_stream(f"{self.path}/{name}") as file:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as copy:
                shutil.copyfileobj(file, copy, 2**23)

    def delete(self, name: str) -> None:
        with self.explaining("delete", name), suppress(FileNotFoundError):
            self.filesystem.delete_file(f"{self.path}/{name}")

    def delete_with_folders(self, names: Iterable[str]) -> None:
        """Also the folders that this leaves empty, up to this one."""
        parents = set[PurePosixPath]()
        for name in names:
            self.delete(name)
            parents.update(PurePosixPath(name).parents)
        for parent in sorted(parents, key=lambda path: -len(path.parts)):
            emptied = replace(self, path=str(self.path / parent))
            with suppress(OSError):
                if emptied.on_disk:
                    emptied.on_disk.rmdir()
                elif "/" in emptied.path and not emptied.files():  # never the bucket itself
                    self.filesystem.delete_dir(emptied.path)

    @contextmanager
    def scratch(self) -> Iterator[Self]:
        """A folder inside this one, which leaves no trace."""
        scratch, was_absent = self / f"{PARTIAL}{secrets.token_hex(4)}", self.on_disk and not self.exists("")
        try:
            yield scratch
        finally:
            with suppress(OSError):
                self.filesystem.delete_dir(scratch.path)
                if was_absent:
                    Path(self.path).rmdir()

    @contextmanager
    def fetched(self, name: str) -> Iterator[Path]:
        """The file on this machine, for a library that takes only paths."""
        if self.on_disk:
            yield self.on_disk / name
            return
        with tempfile.TemporaryDirectory(prefix="vhaf-download-") as scratch:
            self.download(name, Path(scratch, name))
            yield Path(scratch, name)

    @contextmanager
    def creating(self, name: str) -> Iterator[Path]:
        """A path on this machine to write to, which then becomes the file."""
        if self.on_disk:
            with self._replacing(name) as partial:
                yield Path(partial)
            return
        with self.explaining("write", name), tempfile.TemporaryDirectory(prefix="vhaf-upload-") as scratch:
            yield Path(scratch, "file")
            self.upload(Path(scratch, "file"), name)

    @contextmanager
    def _replacing(self, name: str) -> Iterator[str]:
        # A bucket too needs the other name: Arrow commits what it has when a stream closes on an error.
        target = PurePosixPath(self.path, name)
        partial = str(target.with_name(f"{PARTIAL}{secrets.token_hex(4)}-{target.name}"))
        with self.explaining("write", name):
            try:
                if self.on_disk:
                    self.filesystem.create_dir(str(target.parent))
                yield partial
                if self.on_disk:
                    with Path(partial).open("rb") as written:
                        os.fsync(written.fileno())
                self.filesystem.move(partial, str(target))
            except BaseException:
                with suppress(OSError):
                    self.filesystem.delete_file(partial)
                raise

    @contextmanager
    def explaining(self, action: str, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else redact(first_line(error))
            raise StorageError(f"cannot {action} {self / name if name else self}: {cause}") from None


def storage_root() -> Folder:
    return Folder.at(os.environ.get("VHAF_STORAGE") or vhaf_home() / "searches")
