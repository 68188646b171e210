"""Running users' files, which register environments, sets and agents."""

import atexit
import gc
import hashlib
import importlib.util
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path

from linbandit.runner.identity import digest
from linbandit_envs.foundation.errors import InputError


def load_plugins(paths: Iterable[Path]) -> str:
    """Run each file, and return a digest of their bytes."""
    return "".join(sorted(_load(path.expanduser()) for path in paths))


def _load(path: Path) -> str:
    if not path.is_file() or path.suffix != ".py":
        raise InputError(f"the plug-in {path} must be a file that exists, with a name that ends in .py")
    atexit.unregister(gc.freeze)  # the command line skips the last collection, but a plug-in may have files to close
    file, source = path.resolve(), path.read_bytes()
    spec = importlib.util.spec_from_file_location(f"linbandit_plugin_{digest(str(file))}", file)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # for its own helper modules
    try:
        # Compiled from source, since a .pyc file can miss an edit made within the same second.
        exec(compile(source, file, "exec"), vars(module))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        where = f" at line {lines[-1]}" if lines else ""  # a syntax error names its own line
        raise InputError(f"the plug-in {path} failed{where}: {type(error).__name__}: {error}") from error
    return hashlib.sha256(source).hexdigest()
