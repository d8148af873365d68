import os
import pickle
import shutil
import signal
from contextlib import ExitStack, closing
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from filelock import FileLock

from tests.tuning.bucket import S3Server
from tests.tuning.launching import Machine, tiny_own_study, tiny_study
from tests.vhaf.training.cases import order_rows, write_csv
from tuning.cli import main
from tuning.tracking.store import Store


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    with patch.dict(os.environ, VHAF_HOME=str(tmp_path_factory.mktemp("store")), MLFLOW_TRACKING_URI=""):
        store = Store.in_use()
        store.client()
    return store.uri.removeprefix("sqlite:///")


@pytest.fixture
def store(home, empty_database):
    """The embedded store, copied, since making one takes seconds."""
    (home / "mlflow").mkdir(parents=True)
    shutil.copy(empty_database, home / "mlflow")
    return Store.in_use()


@pytest.fixture
def machine(tmp_path, tiny_bert, store):
    """Its VHAF_HOME is the test's own, so `vhaf` and `store` see what its searches leave."""
    with closing(Machine(tmp_path, tiny_study(tiny_bert))) as machine:
        yield machine


def once_for_all_processes(name, tmp_path_factory, study_in, run):
    """The first test process that asks runs the search, and the other reads what it left."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with ExitStack() as ending:
        with FileLock(folder.with_suffix(".lock")):
            if not (saved := folder.with_suffix(".pickle")).exists():
                folder.mkdir()
                machine = ending.enter_context(closing(Machine(folder, study_in(folder))))
                saved.write_bytes(pickle.dumps(SimpleNamespace(machine=machine, **run(machine))))
        yield pickle.loads(saved.read_bytes())


@pytest.fixture(scope="session")
def finished(tmp_path_factory, tiny_bert):
    """A first search on a new machine, with label words, traced where strace is installed. Read only."""
    study = tiny_study(tiny_bert, budget={"trials": 6})
    study["space"]["m"] = [1, 2]

    def run(machine):
        trace = machine.folder / "trace"
        strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto,sendmsg", "-o", trace]
        return {
            "output": machine.search(prefix=strace if shutil.which("strace") else ()).finish(),
            "trace": trace,
        }

    yield from once_for_all_processes("finished", tmp_path_factory, lambda _: study, run)


@pytest.fixture(scope="session")
def finished_own(tmp_path_factory, tiny_bert):
    """A search on the user's own classes, in folds and with label words. Read only."""
    yield from once_for_all_processes(
        "finished-own",
        tmp_path_factory,
        lambda folder: tiny_own_study(tiny_bert, write_csv(folder / "rows.csv", order_rows(150))),
        lambda machine: {"output": machine.search().finish()},
    )


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not installed")
    with closing(Machine(tmp_path_factory.mktemp("s3"), {})) as machine:
        yield S3Server(machine)


@pytest.fixture
def bucket(s3_server, tmp_path):
    return SimpleNamespace(uri=s3_server.uri(tmp_path.name), secret=s3_server.secret)


@pytest.fixture
def vhaf(capsys, monkeypatch, tmp_path):
    """Runs a command that starts no Ray in this process, checks its exit status, and gives its output."""
    monkeypatch.setenv("RAY_ADDRESS", "local")
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.chdir(tmp_path)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert ended.value.code == status, printed
        return printed

    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)
