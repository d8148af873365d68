import json
import os
import subprocess
import sys
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COMMIT = "a" * 40
RESOLVE = """
import json, shutil
from vhaf.encoder.source import resolve
from vhaf.errors import InputError

first = resolve("acme/tiny")
(first.folder / "tokenizer.json").unlink()
again = resolve("acme/tiny", first.revision)
try:
    resolve("acme/other")
except InputError as error:
    print(json.dumps([first.revision, again.revision, [path.name for path in again.files()], str(error)]))
"""


@pytest.fixture
def mirror(tiny_bert):
    """Serves one model's files by name, and answers 404 to every listing."""

    class Files(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = tiny_bert / self.path.rpartition("/")[2]
            found = self.path.startswith("/acme/tiny/resolve/") and path.is_file()
            content = path.read_bytes() if found else b""
            if "/gated/" in self.path:
                self.send_response(401)
                self.send_header("X-Error-Code", "GatedRepo")
                self.end_headers()
                return b""
            self.send_response(200 if found else 404)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header(
                *(("ETag", sha1(content).hexdigest()) if found else ("X-Error-Code", "EntryNotFound"))
            )
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_CONNECT(self):
            self.send_error(407)

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_mirror_that_lists_no_files_gives_a_whole_and_pinned_model(mirror, tmp_path):
    environment = {"PATH": os.environ["PATH"], "HF_HOME": str(tmp_path), "HF_ENDPOINT": mirror}
    output = subprocess.check_output([sys.executable, "-c", RESOLVE], env=environment)
    first, again, files, error = json.loads(output)
    assert first == again == COMMIT
    assert {"config.json", "model.safetensors", "tokenizer.json"} <= set(files)
    assert "'acme/other' is neither a folder nor" in error


@pytest.mark.parametrize("through_proxy", [False, True])
def test_a_gated_model_and_a_refusing_proxy_keep_their_cause(mirror, tmp_path, through_proxy):
    environment = {"PATH": os.environ["PATH"], "HF_HOME": str(tmp_path), "HF_ENDPOINT": mirror}
    if through_proxy:
        environment |= {
            "HF_ENDPOINT": "https://hub.invalid",
            "https_proxy": mirror.replace("//", "//ann:hunter2@"),
        }
    script = "from vhaf.encoder.source import resolve; resolve('gated/model')"
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    error = done.stderr.splitlines()[-1]
    expected = (
        ["407", f"the proxy {mirror.removeprefix('http://')}"] if through_proxy else ["gated", "HF_TOKEN"]
    )
    assert all(part in error for part in expected), error
    assert "hunter2" not in error
