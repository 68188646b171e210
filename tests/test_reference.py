"""Against intervals from the authors' code and from direct evaluations; the file says which."""

import json

import numpy as np
import oracles
import pytest
from helpers import ROOT

import linbandit as lb

REFERENCE = json.loads((ROOT / "tests/data/reference_intervals.json").read_text())
RIVALS = json.loads((ROOT / "tests/data/rival_intervals.json").read_text())["intervals"]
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


@pytest.mark.parametrize("entry", RIVALS, ids=lambda entry: entry["set"])
def test_the_rivals_match_their_authors_code(entry):
    found = computed(entry["set"], KNOWN.replace(entry.get("assumptions", {})), **entry.get("parameters", {}))
    assert (np.abs(found - expected(entry)) <= 1e-6 * np.diff(expected(entry), axis=0)).all()


def test_the_oracle_of_lofav_matches_its_authors_code_level_by_level():
    rows = [np.array(REFERENCE[key]) for key in ("features", "rewards", "at")]
    _, betas = oracles.lofav(KNOWN, -np.log(REFERENCE["delta"]), *rows, len(rows[1]), repaired=False)
    np.testing.assert_allclose(betas, REFERENCE["lofav_beta_by_level"], rtol=1e-8)
