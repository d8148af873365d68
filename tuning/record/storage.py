"""Where searches go that are given no folder."""

import os

from tuning.record.folder import Folder
from vhaf.storage.home import vhaf_home


def storage_root() -> Folder:
    return Folder.at(os.environ.get("VHAF_STORAGE") or vhaf_home() / "searches")
