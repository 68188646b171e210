import mpmath
import numpy as np
import pytest
from helpers import KNOWN
from scipy import optimize

import linbandit as lb
from linbandit.theory.proxies import local_proxy
from linbandit_envs.foundation.sub_gaussian import discrete_constant, kearns_saul


@pytest.mark.parametrize("ratio", [1e-12, 1e-6, 0.0025, 0.3, 0.999, 1.0])
@pytest.mark.parametrize("epsilon", [1e-9, 0.99e-4, 1.01e-4, 0.01, 1.0, 7.0, 500.0])
def test_local_proxy_is_the_supremum_in_high_precision(epsilon, ratio):
    with mpmath.workdps(60):
        r = mpmath.mpf(ratio)
        grid = map(mpmath.mpf, np.geomspace(epsilon * 1e-4, epsilon, 400))
        supremum = float(max(2 * mpmath.log((mpmath.exp(-v * r) + r * mpmath.exp(v)) / (1 + r)) / v**2 for v in grid))
    assert supremum * (1 - 1e-10) <= local_proxy(epsilon, ratio) <= supremum * 1.001


@pytest.mark.parametrize("variance", [0.0025, 0.2])
@pytest.mark.parametrize("share", [0.05, 0.5, 1.0, 1.5])
def test_the_local_proxy_is_attained_up_to_its_peak_and_never_beaten(variance, share):
    v, support = share * 2 * np.log(1 / variance) / (1 + variance), np.append(np.linspace(-1, 1, 401), -variance)
    worst = optimize.linprog(-np.exp(v * support), [support**2], [variance], [support**0, support], [1, 0])
    ratio = np.log(-worst.fun) / (v**2 * local_proxy(v, variance) / 2)
    assert ratio == pytest.approx(1, rel=1e-4) if share <= 1 else 0.8 < ratio < 0.99


def test_a_very_rare_spike_keeps_a_large_constant():
    for sigma in np.geomspace(1e-9, 1e-4, 40):
        v = 2 * np.log(2 / sigma**2)
        at_least = 2 * np.log(sigma**2 / 2 * np.exp(v)) / v**2
        assert lb.noise_law("symmetric-spike", sigma).declared()["sub_gaussian"] ** 2 >= at_least * (1 - 1e-12)


def test_sub_gaussian_constants():
    assert kearns_saul(0.05**2, 1.0) == pytest.approx(0.2889, abs=1e-4)
    assert kearns_saul(0.09, 2.0) ** 2 == pytest.approx(4 * local_proxy(1e9, 0.09 / 4))
    two_point = discrete_constant(np.array([-1, 0.01]), np.array([0.01, 1]) / 1.01)
    assert 1 <= two_point / kearns_saul(0.01, 1.0) <= 1.001
    assert lb.range_proxy(KNOWN) == 1
    assert lb.range_proxy(KNOWN.replace({"reward_range": (0, 1)})) == 0.5
    assert lb.sharp_proxy(KNOWN.replace({"sub_gaussian": 0.1})) == 0.1
