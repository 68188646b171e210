"""CSV files, and the bandit made from one."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from sklearn import datasets

import linbandit as lb
from linbandit_envs.tables.regression import read_regression

TABLE = "linbandit/Table-v0"
CLEAN = "dose,site,net gain\n1.5,north,0.25\n-2,south,1.75\n1200.25,north,3\n4,east,0.5\n"


@pytest.fixture
def read(tmp_path):
    def parse(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_regression(tmp_path / "t.csv", "net gain", **options)

    return parse


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200.25", '"1,200.25"'),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        "Trial of net gain, 2026\nnet gain\n\n" + CLEAN,
        CLEAN.replace("net gain", " Net  GAIN "),
    ],
)
def test_files_as_people_save_them(read, text):
    table = read(text)
    assert table.names == ["dose", "site=north", "site=south"]
    assert table.features.tolist() == [[1.5, 1, 0], [-2, 0, 1], [1200.25, 1, 0], [4, 0, 0]]
    assert table.target.tolist() == [0.25, 1.75, 3, 0.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-2", ""), "row 3, column 'dose': the cell is empty"),
        (CLEAN.replace("-2", "2o"), "row 3, column 'dose': '2o' is not a number"),
        (CLEAN.replace("-2", "nan"), "row 3, column 'dose'"),
        (CLEAN.replace("0.5", "n/a"), "row 5, column 'net gain'"),
        (CLEAN.replace("south", "North"), "differs only in case"),
        (CLEAN.replace("1.5", "1,5"), "row 2 has 4 cell"),
        (CLEAN.replace("net gain", "net gian"), "did you mean 'net gian'"),
        (CLEAN.replace("site", "dose"), "2 columns are called"),
        ("dose;net gain\n1,234;1\n2,500;2\n", "decimal or a thousands mark"),
        (CLEAN.replace(",", "\t").replace("south", '"south').replace("east", 'east"'), "quote left open"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("dose,net gain\n", "no rows"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(read, text, message):
    with pytest.raises(lb.InputError, match=message):
        read(text)


def test_a_cell_that_spells_the_target_is_not_the_header(read):
    assert read(",kind,net gain\n0,net gain,1\n1,loss,2\n", features="kind").target.tolist() == [1, 2]


def test_categories_that_look_the_same_are_one(read):
    text = "site,net gain\nNice,1\nS\u00e3o Paulo,2\nSa\u0303o Paulo,3\nS\u00e3o\u00a0Paulo ,4\n"
    assert read(text).features.tolist() == [[0], [1], [1], [1]]


def test_a_real_regression_table(tmp_path):
    frame = datasets.load_diabetes(as_frame=True, scaled=False).frame
    frame.to_csv(tmp_path / "d.csv", index=False)
    keywords = {"path": tmp_path / "d.csv", "target": "target", "arms": 10}
    env = gym.make(TABLE, **keywords).unwrapped
    design = np.column_stack([np.ones(len(frame)), frame.drop(columns="target")])
    fitted = design @ np.linalg.lstsq(design, frame["target"])[0]
    np.testing.assert_allclose(env.rows @ env.coefficients, fitted)
    assert env.assumptions.variance == pytest.approx(np.var(frame["target"] - fitted))
    check_env(env, skip_render_check=True)
    lb.check_env(TABLE, keywords, runs=2, horizon=3000)
    results = lb.compare(TABLE, ["uniform", "weighted-bernstein"], horizon=2000, runs=4, env_kwargs=keywords)
    assert lb.paired_ratio(results, "weighted-bernstein", "uniform").high < 0.3


@pytest.mark.filterwarnings("ignore:dropped")
def test_a_binary_target_gets_bernoulli_rewards(tmp_path):
    datasets.load_breast_cancer(as_frame=True).frame.to_csv(tmp_path / "b.csv", index=False)
    keywords = {"path": tmp_path / "b.csv", "target": "target"}
    with pytest.warns(UserWarning, match=r"dropped \d+ of 569 rows"):
        env = gym.make(TABLE, **keywords).unwrapped
    assert env.dropped > 0 and env.dropped + len(env.rows) == 569
    env.reset(seed=0)
    assert {env.step(0)[1] for _ in range(50)} == {0, 1} and env.assumptions.reward_range == (0, 1)
    lb.check_env(TABLE, keywords, runs=2, horizon=2000)


def test_a_changed_table_is_not_served_from_the_store(tmp_path):
    options = {"env_kwargs": {"path": tmp_path / "t.csv", "target": "y"}, "horizon": 9, "out": tmp_path / "out"}
    (tmp_path / "t.csv").write_text("x,y\n1,2\n2,5\n3,5\n")
    lb.compare(TABLE, ["losan"], **options)
    (tmp_path / "t.csv").write_text("x,y\n1,2\n2,5\n3,6\n")
    with pytest.raises(lb.InputError, match="other settings"):
        lb.compare(TABLE, ["losan"], **options)


def test_the_intervals_command(cli):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 400)
    y = 0.3 + 0.5 * x + rng.uniform(-0.1, 0.1, 400)
    pd.DataFrame({"x": x, "y": y}).to_csv("log.csv", index=False)
    command = "intervals log.csv --target y --intercept --theta-norm 1 --arm-norm 1.5 --noise-bound".split()
    status, output, _ = cli(*command, 0.1, "--sequence", "all.csv")
    known = lb.Assumptions(2, 1, 1.5, noise_bound=0.1)
    lower, upper = lb.intervals("losan-sharp", np.column_stack([x**0, x]), y, known, sequence=True)
    assert status == 0 and f"{lower[-1, 1]:.8g}" in output
    np.testing.assert_allclose(pd.read_csv("all.csv")["upper"], upper.ravel())
    status, _, errors = cli(*command, 0.03)
    assert status == 2 and "contradict" in errors
