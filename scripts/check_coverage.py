"""Test that intervals cover: the same command as `linbandit audit`."""

import sys

from linbandit.cli import main

if __name__ == "__main__":
    sys.exit(main(["audit", *sys.argv[1:]]))
