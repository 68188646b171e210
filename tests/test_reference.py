"""Against intervals from the authors' code and from direct evaluations; the file says which."""

import json

import numpy as np
import pytest
from helpers import ROOT

import linbandit as lb

REFERENCE = json.loads((ROOT / "tests/data/reference_intervals.json").read_text())
KNOWN = lb.Assumptions(**REFERENCE["assumptions"])
PUBLISHED = [name for name in REFERENCE["intervals"] if "bernstein" not in name]


def computed(name, known=KNOWN, **parameters):
    chosen = lb.confidence_set(name, delta=REFERENCE["delta"], **parameters)
    return np.array(lb.intervals(chosen, REFERENCE["features"], REFERENCE["rewards"], known, at=REFERENCE["at"]))


def expected(entry):
    return np.array([entry["lower"], entry["upper"]])


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_sets_match_their_authors_code(name):
    np.testing.assert_allclose(computed(name), expected(REFERENCE["intervals"][name]), rtol=0, atol=1e-8)


@pytest.mark.parametrize("lazy", [True, False])
@pytest.mark.parametrize("name", ["bernstein", "directional-bernstein"])
def test_spectral_sets_match(name, lazy):
    np.testing.assert_allclose(computed(name, lazy=lazy), expected(REFERENCE["intervals"][name]), rtol=0, atol=1e-8)


def test_bernstein_matches_after_its_burn_in():
    entry = REFERENCE["bernstein_after_burn_in"]
    known = KNOWN.replace({"variance": entry["variance"]})
    features = np.array(REFERENCE["features"])
    assert np.linalg.eigvalsh(features.T @ features)[0] > lb.Bernstein().burn_in(known)
    np.testing.assert_allclose(computed("bernstein", known), expected(entry), rtol=0, atol=1e-8)


class FullStake(lb.WeightedBernstein):
    """The rule that the file was made with."""

    def strategy(self, learns):
        return 1.0, np.inf


@pytest.mark.parametrize(
    ("name", "kind"), [("weighted-bernstein", FullStake), ("adaptive-bernstein", lb.AdaptiveBernstein)]
)
def test_weighted_sets_are_within_three_percent_at_a_full_stake(name, kind):
    reference, chosen = expected(REFERENCE["intervals"][name]), kind(REFERENCE["delta"])
    found = lb.intervals(chosen, REFERENCE["features"], REFERENCE["rewards"], KNOWN, at=REFERENCE["at"])
    assert (np.abs(found - reference) <= 0.03 * (reference[1] - reference[0]) / 2).all()


def test_the_half_stake_is_narrower():
    reference = expected(REFERENCE["intervals"]["weighted-bernstein"])
    assert (np.diff(computed("weighted-bernstein"), axis=0) < np.diff(reference, axis=0)).all()


def test_lofav_radii_match_level_by_level():
    lofav = lb.Lofav(REFERENCE["delta"])
    lofav.reset(KNOWN, 1, len(REFERENCE["rewards"]))
    lofav.fit(np.array(REFERENCE["features"]), np.array(REFERENCE["rewards"]))
    np.testing.assert_allclose(lofav.beta[:, 0], REFERENCE["lofav_beta_by_level"], rtol=1e-8)
