"""`python tuning/search.py …` is `vhaf search …`, also where the project is not installed."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from tuning.cli import main

    main(["search", *sys.argv[1:]])
