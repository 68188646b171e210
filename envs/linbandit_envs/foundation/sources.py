"""The source of our two packages, which stored results and compiled code are tied to."""

import functools
import hashlib
import importlib.util
from pathlib import Path

PACKAGES = ("linbandit_envs", "linbandit")  # each imports only those before it


def is_ours(module: str | None) -> bool:
    return (module or "").partition(".")[0] in PACKAGES


def read_sources(package: str) -> dict[str, bytes]:
    """Each file's bytes, by its path within the package."""
    spec = importlib.util.find_spec(package)
    assert spec is not None and spec.origin is not None
    root = Path(spec.origin).parent
    files = (path for path in sorted(root.rglob("[!.]*.py")) if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


# As they were when this process first looked, since it keeps running that code whatever happens on disk.
loaded_sources = functools.cache(read_sources)


@functools.cache
def source_stamp(package: str) -> str:
    """A digest of `package` and of what it stands on."""
    below = PACKAGES[: PACKAGES.index(package) + 1]
    return hashlib.sha256(b"\0".join(text for name in below for text in loaded_sources(name).values())).hexdigest()


def edited_since_loading(package: str) -> bool:
    return any(read_sources(name) != loaded_sources(name) for name in PACKAGES[: PACKAGES.index(package) + 1])
