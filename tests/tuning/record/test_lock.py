import errno
import fcntl

import pytest

from tuning.record import lock
from tuning.record.folder import Folder, StorageError
from tuning.record.lock import HOLDER, Holder, InUse, exclusive
from vhaf.storage import created_once

ELSEWHERE = Holder(host="another-host", pid=1, since=0, token="theirs")


@pytest.fixture
def in_bucket(bucket, monkeypatch):
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 0.3)
    return Folder.at(bucket.uri)


def test_a_bucket_has_one_holder_at_a_time(in_bucket):
    with exclusive(in_bucket), pytest.raises(InUse, match="in use by process"), exclusive(in_bucket):
        pass
    assert not in_bucket.exists(HOLDER)


def test_a_silent_holder_on_another_machine_is_replaced(in_bucket):
    ELSEWHERE.write(in_bucket, HOLDER)
    with exclusive(in_bucket):
        assert Holder.read(in_bucket, HOLDER).token != ELSEWHERE.token


def test_a_holder_that_was_replaced_is_told_to_stop(in_bucket):
    with exclusive(in_bucket) as guard, pytest.raises(InUse, match="another-host"):
        for _ in range(2000):
            ELSEWHERE.write(in_bucket, HOLDER)
            guard()
    assert Holder.read(in_bucket, HOLDER) == ELSEWHERE


def test_wrong_credentials_are_reported_without_being_shown(bucket):
    folder = Folder.at(bucket.uri.replace(bucket.secret, "hunter2"))
    with pytest.raises(StorageError, match="s3://searches/") as refusal, exclusive(folder):
        pass
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_disk_without_locks_has_one_holder_and_survives_its_death(tmp_path, monkeypatch, number):
    def refuse(*arguments):
        raise OSError(number, "no locks here")

    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 0.1)
    folder = Folder.at(tmp_path)
    ELSEWHERE.write(folder, HOLDER)
    (tmp_path / lock.LOCK).touch()
    with exclusive(folder), pytest.raises(InUse, match="in use by process"), exclusive(folder):
        pass
    for _ in range(2):
        with created_once(tmp_path / "once") as new:
            if new:
                new.write_text("first")
    assert (new, (tmp_path / "once").read_text()) == (None, "first")
