import tracemalloc

import pandas as pd
import pytest
from helpers import ROOT, SPHERE

import linbandit as lb
from linbandit.experiment.sweep_file import read_sweep
from linbandit.runner.setting import recorded_rounds

SWEEP = """
horizon = 60
runs = 3
agents = ["losan", { name = "bernstein", epsilon = 0.5, label = "half" }]

[[environments]]
id = "linbandit/Sphere-v0"
set = { arms = 5 }
grid = { sigma = [0.1, 0.3], dimension = [2, 3] }

[[environments]]
id = "linbandit/Clicks-v0"
agents = ["uniform"]
"""


def test_a_sweep_is_its_comparisons_as_one_table(cli, tmp_path):
    (tmp_path / "s.toml").write_text("\ufeff" + SWEEP, encoding="utf-8", newline="\r\n")
    assert cli("sweep", "s.toml", "--out", "out")[0] == 0
    table = lb.load_sweep("out")
    pd.testing.assert_frame_equal(table, lb.sweep("s.toml"))
    assert len(table) == 4 * 2 * 3 + 3 and len(pd.read_csv("out/summary.csv")) == 9
    keywords = {"arms": 5, "sigma": 0.3, "dimension": 2}
    alone = lb.compare(SPHERE, {"half": lb.OFUL(lb.Bernstein(epsilon=0.5))}, horizon=60, runs=3, env_kwargs=keywords)
    rows = table.query("sigma == 0.3 and dimension == 2 and agent == 'half'")
    assert rows["regret"].tolist() == alone.regret["half"][:, -1].tolist()

    (tmp_path / "s.toml").write_text(SWEEP.replace("0.3]", "0.3, 0.5]"))
    assert len(lb.sweep("s.toml", out="out")) == 6 * 2 * 3 + 3
    (tmp_path / "s.toml").write_text(SWEEP.replace("60", "70"))
    assert cli("sweep", "s.toml", "--out", "out")[0] == 2
    assert len(lb.load_sweep("out")) == 39


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("horizon", "horizn", "did you mean 'horizon'"),
        ("0.3]", "3]", "sigma = 3 is too large"),
        ("[2, 3]", "2", "must be a list"),
        ("[2, 3]", "[2, 2]", "same cell twice"),
        ("runs = 3", "runs = ", "not valid TOML"),
        ('"uniform"', '"unifrom"', "did you mean 'uniform'"),
    ],
)
def test_a_mistake_stops_the_sweep_before_it_starts(tmp_path, old, new, message):
    (tmp_path / "s.toml").write_text(SWEEP.replace(old, new))
    with pytest.raises(lb.InputError, match=message):
        lb.sweep(tmp_path / "s.toml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_shipped_sweeps_are_valid():
    files = list((ROOT / "sweeps").glob("*.toml"))
    assert files and all(read_sweep(file) for file in files)


def test_losan_beats_abbasi_yadkori_in_jun_and_kims_setting(tmp_path):
    text = (ROOT / "sweeps/jun_kim.toml").read_text()
    (tmp_path / "s.toml").write_text(text.replace("runs = 32", "runs = 4").replace("50_000", "5000"))
    regret = lb.sweep(tmp_path / "s.toml").groupby("agent")["regret"].mean()
    assert regret["losan"] < 0.7 * regret["abbasi-yadkori"]


def small(agents=("losan", "bernstein"), **entry):
    return {"horizon": 60, "runs": 3, "agents": list(agents), "environments": [{"id": SPHERE, **entry}]}


def test_a_grid_varies_what_agents_are_told_and_their_parameters():
    table = lb.sweep(small(grid={"assumptions": {"theta_norm": [1, 3]}, "agents.ridge": (0.1, 10)}))
    rows = table.query("told_theta_norm == 3 and agent_ridge == 10")
    alone = lb.compare(SPHERE, ["losan", "bernstein:ridge=10"], horizon=60, runs=3, assumptions={"theta_norm": 3})
    assert rows["regret"].tolist() == [value for regret in alone.regret.values() for value in regret[:, -1]]
    assert len(lb.plot_sweep(table.query("agent_ridge == 10"), "told_theta_norm").lines) == 2
    with pytest.raises(lb.InputError, match="each agent lacks"):
        lb.sweep(small(["losan"], grid={"agents": {"ridge": [1, 2]}}))


def test_cells_and_agents_show_what_sets_them_apart(tmp_path):
    entries = [{"id": SPHERE}, {"id": SPHERE, "assumptions": {"variance": "none"}}, {"id": SPHERE, "seed": 1}]
    lb.sweep(small(["losan", "losan:delta=0.5"]) | {"environments": entries}, out=tmp_path)
    summary = pd.read_csv(tmp_path / "summary.csv", keep_default_na=False)
    assert (
        summary["delta"].tolist() == [0.05, 0.5] * 3
        and not summary.duplicated(["told_variance", "seed", "agent"]).any()
    )


def test_the_summary_follows_the_last_request(tmp_path):
    lb.sweep(small(["uniform", "losan", "bernstein"]), out=tmp_path)
    table = lb.sweep(small(["bernstein", "losan"]) | {"runs": 2}, out=tmp_path)
    pd.testing.assert_frame_equal(table, lb.load_sweep(tmp_path))
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert (
        summary[["agent", "runs"]].to_numpy().tolist() == [["bernstein", 2], ["losan", 2]] and summary["ratio"][0] == 1
    )
    assert list(lb.load(tmp_path / table["folder"][0]).regret) == ["bernstein", "losan", "uniform"]


def test_a_sweep_holds_no_curves_and_has_an_overall_limit(tmp_path):
    def peak(cells):
        tracemalloc.start()
        lb.sweep(
            small(["losan"], grid={"arms": range(2, 2 + cells)}) | {"horizon": 400, "runs": 48},
            out=tmp_path / str(cells),
        )
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(1)
    curves_of_a_cell = 4 * 48 * len(recorded_rounds(400)) * 8
    assert peak(12) - peak(2) < 10 * curves_of_a_cell / 2
    with pytest.raises(lb.InputError, match="runs in all"):
        lb.sweep(small(grid={"arms": range(1, 1001)}) | {"runs": 10**4})


def test_named_agents_that_cannot_run_are_only_skipped_on_request():
    cells = [{"id": "linbandit/Sphere-v0", "grid": {"fresh_arms": [False, True]}}]
    sweep = {"horizon": 20, "runs": 1, "agents": ["losan", "set-membership"], "environments": cells}
    with pytest.raises(lb.InputError, match="needs fixed arms"):
        lb.sweep(sweep)
    assert lb.sweep(sweep | {"skip_unfit": True})["agent"].tolist() == ["losan", "set-membership", "losan"]
