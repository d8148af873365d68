import pytest

from tuning.record import lock
from tuning.record.folder import Folder, StorageError
from tuning.record.lock import HOLDER, Holder, InUse, exclusive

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
