"""Linear bandit environments for gymnasium. Importing this package registers them."""

import lazy_loader

from linbandit_envs.registration import register

# The public names are listed in __init__.pyi and load on first use, which keeps `--help` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register("linbandit/Sphere-v0", "linbandit_envs.sphere:Sphere")
register("linbandit/Clicks-v0", "linbandit_envs.clicks:Clicks")
register("linbandit/Heteroscedastic-v0", "linbandit_envs.heteroscedastic:Heteroscedastic")
register("linbandit/EndOfOptimism-v0", "linbandit_envs.end_of_optimism:EndOfOptimism")
register("linbandit/Table-v0", "linbandit_envs.table:Table")
register("linbandit/Classification-v0", "linbandit_envs.classification:Classification")
register("linbandit/Function-v0", "linbandit_envs.function:Function")
