"""The table of names for confidence sets."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from linbandit.confidence.abbasi_yadkori import AbbasiYadkori
from linbandit.confidence.base import ConfidenceSet
from linbandit.confidence.bernstein import Bernstein
from linbandit.confidence.directional_bernstein import DirectionalBernstein
from linbandit.confidence.earlier_bernstein import Faury, Zhao, Zhou
from linbandit.confidence.heuristic import FixedRadius, PlugInVariance
from linbandit.confidence.lofav import Lofav
from linbandit.confidence.losan import Losan
from linbandit.confidence.martingale_mixture import MartingaleMixture
from linbandit.confidence.weighted_bernstein import AdaptiveBernstein, WeightedBernstein
from linbandit_envs.foundation.errors import InputError, check_keywords, unknown

SETS: dict[str, Callable[..., ConfidenceSet]] = {
    "abbasi-yadkori": AbbasiYadkori,
    "abbasi-yadkori-sharp": partial(AbbasiYadkori, sharp=True),
    "bernstein": Bernstein,
    "directional-bernstein": DirectionalBernstein,
    "losan-sharp": partial(Losan, sharp=True),
    "weighted-bernstein": WeightedBernstein,
    "adaptive-bernstein": AdaptiveBernstein,
    "losan": Losan,
    "martingale-mixture": MartingaleMixture,
    "martingale-mixture-sharp": partial(MartingaleMixture, sharp=True),
    "lofav": Lofav,
    "zhou": Zhou,
    "zhao": Zhao,
    "faury": Faury,
    "fixed-radius": FixedRadius,
    "plug-in-variance": PlugInVariance,
}
BASELINES = {"uniform": "", "greedy": "ridge", "thompson": "set, scale", "rarely-switching": "set, growth"}
BUILT_IN = (*SETS, *BASELINES)


def register_set(name: str, factory: Callable[..., ConfidenceSet]) -> None:
    """Name a set for the command line and sweeps. `factory` is its class, or a function that makes one."""
    if not isinstance(name, str) or not re.fullmatch(r"[^:\s]+", name):
        raise InputError(f"a set's name must be text with no spaces or colons, got {name!r}")
    if name in BUILT_IN:
        raise InputError(f"{name!r} is built in; choose another name")
    if not callable(factory):
        raise InputError(f"register_set takes a class or a function, not the instance {factory!r}")
    SETS[name] = factory


def takes_delta(factory: Callable[..., ConfidenceSet]) -> bool:
    return bool({"delta", "kwargs"} & inspect.signature(factory).parameters.keys())


def confidence_set(name: str, /, **parameters: Any) -> ConfidenceSet:
    """The set called `name`, such as confidence_set("bernstein", delta=0.1, epsilon=0.5)."""
    if name not in SETS:
        raise unknown("confidence set", name, SETS)
    if "delta" in parameters and not takes_delta(SETS[name]):
        delta = parameters.pop("delta")  # a user's constructor may take only its own parameters
        return confidence_set(name, **parameters).with_delta(delta)
    check_keywords(name, SETS[name], parameters)
    return SETS[name](**parameters)
