import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from vhaf.data import fewasp
from vhaf.errors import VhafError

FILE = "FewAsp(single)/val.json"
CONTENT = b"hello\n"
BLOB_ID = "ce013625030ba8dba906f756967f9e9ca394464a"  # what `git hash-object` gives for CONTENT


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(unquote(self.path))
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.content = [], 200, CONTENT
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("VHAF_FEWASP_URL", f"http://127.0.0.1:{server.server_port}/mirror/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(fewasp.GIT_BLOB_IDS, FILE, BLOB_ID)
        yield server
        server.shutdown()


def fetch():
    return fewasp.fetch("fewasp-single", "val")


def place(home, content):
    path = home / "data" / FILE
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    return path


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once_and_cached(server, home):
    assert fetch() == fetch() == home / "data" / FILE
    assert fetch().read_bytes() == CONTENT
    assert server.requests == [f"/mirror/{FILE}"]
    assert files_in(home) == [home / "data" / FILE]


def test_a_supplied_file_needs_no_download(server, home):
    assert place(home, CONTENT) == fetch()
    assert server.requests == []


def test_a_corrupt_cached_file_is_downloaded_again(server, home):
    place(home, CONTENT[:3])
    assert fetch().read_bytes() == CONTENT


def test_simultaneous_downloads_all_get_the_whole_file(server):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: fetch().read_bytes(), range(4))) == [CONTENT] * 4


@pytest.mark.parametrize(
    ("status", "content", "cause"),
    [(200, b"other\n", "checksum is wrong"), (200, b"hel", ""), (404, CONTENT, "HTTP 404")],
    ids=["corrupt", "cut short", "missing"],
)
def test_a_failed_download_leaves_nothing_and_says_how_to_supply_the_files(
    server, home, status, content, cause
):
    server.status, server.content = status, content
    with pytest.raises(VhafError, match=f"could not download .*{cause}") as raised:
        fetch()
    message = str(raised.value)
    assert all(part in message for part in (fewasp.SOURCE, str((home / "data" / FILE).parent), "--data"))
    assert "\n" not in message
    assert files_in(home) == []


def test_a_supplied_file_that_differs_is_named_and_survives_a_failed_download(server, home):
    path, server.status = place(home, b"edited\n"), 503
    with pytest.raises(VhafError, match="differs from the published file"):
        fetch()
    assert path.read_bytes() == b"edited\n"


def test_the_checksums_are_those_of_the_real_files(shared):
    folder = shared / "data" / "fewasp"
    found = {
        name: fewasp.git_blob_id(folder / name) for name in fewasp.GIT_BLOB_IDS if (folder / name).exists()
    }
    assert found
    assert found.items() <= fewasp.GIT_BLOB_IDS.items()
