"""Running a user's file, which registers environments and sets."""

import importlib.util
import sys
from pathlib import Path

from linbandit.storage.fingerprint import fingerprint
from linbandit_envs.foundation.errors import InputError


def load_plugin(path: Path) -> None:
    if not path.is_file() or path.suffix != ".py":
        raise InputError(f"the plug-in {path} must be a file that exists, with a name that ends in .py")
    path = path.resolve()
    spec = importlib.util.spec_from_file_location(f"linbandit_plugin_{fingerprint(str(path))}", path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for its own helper modules
    # Compiled from source, since a .pyc file can miss an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
