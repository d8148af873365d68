"""Data sets on Hugging Face's hub, as the files that its `datasets` package keeps of them."""

import re
from pathlib import Path

from vhaf.errors import InputError

PREFIX = "hf:"
BOOKKEEPING = re.compile(r"(state|dataset_(dict|infos?))\.json|cache-\w+\.arrow")  # in a saved data set


def fetch(source: str) -> dict[str, list[Path]]:
    """The files of each split of hf:OWNER/NAME or hf:OWNER/NAME:CONFIGURATION."""
    name, _, configuration = source.removeprefix(PREFIX).removeprefix("//datasets/").partition(":")
    try:
        import datasets
    except ImportError:
        raise InputError(f"{source} needs the package datasets: pip install '.[datasets]'") from None
    datasets.disable_progress_bars()
    datasets.logging.set_verbosity_error()
    try:
        loaded = datasets.load_dataset(name, configuration or None)
    except Exception as error:  # the hub and each format's reader have their own
        remedy = f"name one as {source}:NAME" if "Config name is missing" in str(error) else "check the name"
        raise InputError(f"cannot fetch {source} ({' '.join(str(error).split())[:300]}); {remedy}") from None
    return {split: [Path(each["filename"]) for each in rows.cache_files] for split, rows in loaded.items()}
