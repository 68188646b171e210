"""The command line. Only parsing happens before a command runs, which keeps `--help` quick."""

import atexit
import errno
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

from linbandit.cli.parser import build_parser

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status: 1 for a failed audit or write, 2 for bad input, 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows has no δ
    try:
        try:
            return _run(argv)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`; Python would otherwise complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _run(argv: Sequence[str] | None) -> int:
    arguments = build_parser().parse_args(argv)
    atexit.register(gc.freeze)  # spares the last collection, which is a tenth of the default command's time
    from linbandit_envs.foundation.errors import InputError

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where: _say(f"note: {message}")
            from linbandit.cli import commands

            return commands.run(arguments)
    except InputError as error:
        _say(f"error: {error}")
        return 2
    except OSError as error:
        if error.errno not in (*DISK_FULL, errno.EROFS, errno.EACCES, errno.EISDIR):
            raise
        _say(f"error: {error}. Finished pieces are kept; run the same command to resume")
        return 1
    except KeyboardInterrupt:
        _say("interrupted; stored comparisons and sweeps resume when you run the same command")
        return 130


def _say(message: str) -> None:
    print("linbandit:", " ".join(message.split()), file=sys.stderr)
