"""Compare confidence sets in linear bandits."""

import lazy_loader

import linbandit_envs  # noqa: F401  (registers the built-in environments)

# The public names are listed in __init__.pyi and load on first use, which keeps `--help` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
