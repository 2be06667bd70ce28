"""`python -m kerneltrend`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # -m puts the working directory first, where a user's collector.py would hide ours.
    if Path(sys.path[0]).resolve() == Path.cwd() != Path(__file__).resolve().parents[1]:
        del sys.path[0]
    from kerneltrend.cli.main import main

    main()
