"""The table of names for confidence sets."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from linbandit.confidence.abbasi_yadkori import AbbasiYadkori
from linbandit.confidence.base import ConfidenceSet
from linbandit.confidence.bernstein import Bernstein
from linbandit.confidence.cmm import CMM
from linbandit.confidence.directional_bernstein import DirectionalBernstein
from linbandit.confidence.earlier_bernstein import Faury, Zhao, Zhou
from linbandit.confidence.heuristic import FixedRadius, PlugInVariance
from linbandit.confidence.likelihood_ratio import LikelihoodRatio
from linbandit.confidence.lofav import Lofav
from linbandit.confidence.losan import Losan
from linbandit.confidence.martingale_mixture import MartingaleMixture
from linbandit.confidence.mixed_bennett import MixedBennett
from linbandit.confidence.set_membership import SetMembership
from linbandit.confidence.weighted_bernstein import AdaptiveBernstein, EmpiricalBernstein, WeightedBernstein
from linbandit.confidence.weighted_mixture import WeightedMixture
from linbandit.parameters import split_name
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
    "cmm": CMM,
    "cmm-sharp": partial(CMM, sharp=True),
    "likelihood-ratio": LikelihoodRatio,
    "likelihood-ratio-sharp": partial(LikelihoodRatio, sharp=True),
    "mixed-bennett": MixedBennett,
    "set-membership": SetMembership,
    "empirical-bernstein": EmpiricalBernstein,
    "weighted-mixture": WeightedMixture,
}


def takes_delta(factory: Callable[..., Any]) -> bool:
    return bool({"delta", "kwargs"} & inspect.signature(factory).parameters.keys())


def confidence_set(name: str, /, **parameters: Any) -> ConfidenceSet:
    """The set called `name`. An unknown name or parameter raises `InputError`.

    name: as `linbandit list` shows it. "name:key=value,key=value" carries parameters too.
    parameters: those of its class, such as `delta`.

    >>> confidence_set("losan-sharp", delta=0.1)
    Losan(delta=0.1, sharp=True, stake=1.0)
    """
    name, inline = split_name(name)
    parameters |= inline
    if name not in SETS:
        raise unknown("confidence set", name, SETS)
    if "delta" in parameters and not takes_delta(SETS[name]):
        delta = parameters.pop("delta")  # a user's constructor may take only its own parameters
        return confidence_set(name, **parameters).with_delta(delta)
    check_keywords(name, SETS[name], parameters)
    built = SETS[name](**parameters)
    if not isinstance(built, ConfidenceSet):
        raise InputError(f"{name} must make a ConfidenceSet, got {built!r}")
    return built
