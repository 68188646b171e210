"""Compare agents' regret: the same command as `linbandit compare`."""

import sys

from linbandit.cli import main

if __name__ == "__main__":
    sys.exit(main(["compare", *sys.argv[1:]]))
