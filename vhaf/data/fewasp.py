"""The three FewAsp sets (Hu et al., ACL 2021), downloaded once, verified and cached."""

import hashlib
import os
from pathlib import Path
from urllib.parse import quote

import pooch

from vhaf.errors import VhafError, network_cause
from vhaf.storage import scratch_beside, vhaf_home

SOURCE = "https://raw.githubusercontent.com/1429904852/LDF/ee822dac84ede4c29d0eaaede1c33bdb39c75619/dataset"

FOLDERS = {"fewasp": "FewAsp", "fewasp-single": "FewAsp(single)", "fewasp-multi": "FewAsp(multi)"}

GIT_BLOB_IDS = {
    "FewAsp/train.json": "24522bb2e3ca1bc83ab530f9e72a4e36bf1d3578",
    "FewAsp/val.json": "9db239d09c15c2c21f111e3622d571ea6b2d3f10",
    "FewAsp/test.json": "9101dccf531afc3daa69a296d7294e9b8714499e",
    "FewAsp(single)/train.json": "479bcdf78836d3a5a9900b9f0f17f100b5fa7e24",
    "FewAsp(single)/val.json": "a68da06236e09f3d56f22cc7be6d634394a4c763",
    "FewAsp(single)/test.json": "8792d3803eac88aaae7fdb5f45304ab87798280f",
    "FewAsp(multi)/train.json": "5e93d7520d98c1657301a686b19af4e2db0411f1",
    "FewAsp(multi)/val.json": "e94f6c2a956cf44e760ed609127e9a122a3fe4ce",
    "FewAsp(multi)/test.json": "c0b4a0e3652f24f69ff69ddeb585fb6b6c9bcdc4",
}


def git_blob_id(path: Path) -> str:
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def fetch(name: str, split: str) -> Path:
    """The local file of one split of the set called `name`."""
    file = f"{FOLDERS[name]}/{split}.json"
    path = vhaf_home() / "data" / file
    if path.exists() and git_blob_id(path) == GIT_BLOB_IDS[file]:
        return path
    try:
        _download(file, path)
    except (OSError, VhafError) as error:
        differs = f", and the {path.name} on disk differs from the published file" if path.exists() else ""
        raise VhafError(
            f"could not download {file} ({network_cause(error)}){differs}. "
            "Get train.json, val.json and test.json "
            f"from {SOURCE}/{quote(FOLDERS[name])}/ and put them in {path.parent}, "
            "or pass their folder as --data"
        ) from None
    return path


def _download(file: str, path: Path) -> None:
    """`path` is only ever replaced by a verified file, so several processes may fetch it at once."""
    url = f"{os.environ.get('VHAF_FEWASP_URL', SOURCE).rstrip('/')}/{quote(file)}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_beside(path) as partial:
        pooch.HTTPDownloader(timeout=30)(url, str(partial), None)
        if git_blob_id(partial) != GIT_BLOB_IDS[file]:
            raise VhafError("its checksum is wrong")
        partial.replace(path)
