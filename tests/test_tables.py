"""CSV files, and the bandit made from one."""

import sys
import tracemalloc

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ROOT
from sklearn import datasets

import linbandit as lb
from linbandit.offline.logged_table import table_intervals
from linbandit_envs.tables.regression import read_regression

TABLE = "linbandit/Table-v0"
TABLES = ROOT / "tests/data/tables"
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
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        "".join(f"{index or ''},{line}\n" for index, line in enumerate(CLEAN.splitlines())),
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
        (CLEAN.replace("south", "#DIV/0!"), "row 3, column 'site'.*missing"),
        (CLEAN.replace("north", "EUR 5").replace("south", "EUR 6").replace("east", "EUR 7"), "column 'site'.*currency"),
        (CLEAN + CLEAN, "row 6 is a second header"),
        ("net gain,\n1,0.5\n2,0.25\n", "column 2 has no name"),
        (",".join(map("x{}".format, range(20_000))) + ",net gain\n" + "1," * 20_000 + "1\n", "above the limit"),
        ("dose,net gain\n", "no rows"),
    ],
    ids=lambda value: str(value)[:40],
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
    lower, upper = lb.intervals("weighted-bernstein", np.column_stack([x**0, x]), y, known, sequence=True)
    assert status == 0 and f"{lower[-1, 1]:.8g}" in output
    np.testing.assert_allclose(pd.read_csv("all.csv")["upper"], upper.ravel())
    status, _, errors = cli(*command, 0.03)
    assert status == 2 and "contradict" in errors


def assert_as_plain(source, **options):
    found, plain = read_regression(source, "y", **options), read_regression(TABLES / "plain.csv", "y")
    np.testing.assert_array_equal(
        np.column_stack([found.features, found.target]), np.column_stack([plain.features, plain.target])
    )
    assert found.baselines == {"group": "control"} and [name.replace("â", "a") for name in found.names] == plain.names


@pytest.mark.parametrize("name", ["pandas_unnamed0.csv", "excel_1252.csv", "excel_unicode.txt", "plain.csv.gz"])
def test_saved_tables_that_read_as_the_plain_one(name):
    assert_as_plain(TABLES / name)


def test_frames_and_workbooks_read_as_the_plain_table(tmp_path, monkeypatch):
    frame = pd.read_csv(TABLES / "plain.csv").set_axis(np.arange(40)[::-1] * 3)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", startrow=2)
    for source in (
        frame,
        frame.astype({"group": "category"}),
        frame.convert_dtypes(),
        tmp_path / "t.parquet",
        tmp_path / "t.xlsx",
    ):
        assert_as_plain(source)
    with pytest.raises(lb.InputError, match=r"row 0, column 'age'.*missing"):
        read_regression(frame.assign(age=frame["age"].shift()), "y")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(lb.InputError, match="pip install openpyxl"):
        read_regression(tmp_path / "t.xlsx", "y")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pandas_reset_index.csv", "column 'index'"),
        ("numeric_id.csv", "column 'patient_id'"),
        ("text_id_one_repeat.csv", "column 'id'"),
        ("date_words.csv", "column 'date'"),
        ("date_yyyymmdd.csv", "column 'date'"),
        ("currency_prefix.csv", "column 'price'"),
        ("excel_total_row.csv", "row 42"),
        ("excel_na_in_text.csv", "row 5, column 'group'"),
        ("r_na_in_factor.csv", "row 5, column 'group'"),
        ("two_tables.csv", "row 23 is a second header"),
    ],
)
def test_saved_tables_that_would_be_misread_are_refused(name, message):
    with pytest.raises(lb.InputError, match=message):
        read_regression(TABLES / name, "y")
    if message.startswith("column"):
        assert_as_plain(TABLES / name, features=["dose", "age", "group"])


@pytest.mark.parametrize(
    "column",
    [
        {"n": np.random.default_rng(0).permutation(40)},
        {"n": np.arange(40) * 7 + np.arange(40) % 3},
        {"userId": np.arange(40) % 4},
        {"when": 20240101 + np.arange(40) % 5},
        {"when": np.resize(["3 March 2024", "4 March 2024"], 40)},
        {"when": pd.date_range("2024", periods=20).repeat(2)},
        {"Order Date": 45292 + np.arange(40) % 5},
        {"start time": 1.7e9 + np.arange(40) % 5},
    ],
)
def test_other_counters_ids_and_dates_are_refused(column):
    with pytest.raises(lb.InputError, match=f"column {next(iter(column))!r}.*list the features"):
        read_regression(pd.read_csv(TABLES / "plain.csv").assign(**column), "y")


@pytest.mark.parametrize("summary", [np.sum, np.mean])
def test_an_unlabelled_row_of_totals_is_refused(summary):
    frame = pd.read_csv(TABLES / "plain.csv").drop(columns="group")
    frame.loc[40] = summary(frame, axis=0).round(4)
    with pytest.raises(lb.InputError, match="row 40 looks like a row of totals"):
        read_regression(frame, "y")


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_digits, datasets.load_diabetes])
def test_honest_tables_are_not_suspected(load):
    frame = load(as_frame=True).frame
    assert read_regression(frame, "target").features.shape == (len(frame), frame.shape[1] - 1)


def test_how_a_table_was_read_is_printed_and_stored(cli):
    keywords = ["--env", TABLE, "--set", f"path={TABLES / 'plain.csv'}", "--set", "target=y"]
    output = cli("compare", *keywords, "--agents", "losan", "--horizon", 5, "--out", "out")[1]
    expected = "40 rows; target y, read as numbers from -0.6636 to 0.5148; "
    expected += "4 features: dose, age, group=drug, group=placebo; baselines: group=control"
    assert expected in output and expected in repr(lb.load("out"))


def test_reading_takes_at_most_three_times_the_file(tmp_path):
    np.savetxt(
        tmp_path / "t.csv",
        np.random.default_rng(0).normal(size=(150_000, 8)),
        "%.7f",
        ",",
        header="a,b,c,d,e,f,g,y",
        comments="",
    )
    read_regression(TABLES / "plain.csv", "y")
    tracemalloc.start()
    read_regression(tmp_path / "t.csv", "y")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * (tmp_path / "t.csv").stat().st_size


def test_classification_counts_mistakes():
    frame = datasets.load_wine(as_frame=True).frame.replace({"target": {0: "barolo", 1: "grignolino", 2: "barbera"}})
    keywords = {"path": frame, "target": "target"}
    results = lb.compare(
        "linbandit/Classification-v0", ["greedy", "uniform", "losan"], horizon=600, runs=4, env_kwargs=keywords
    )
    for label, regret in results.regret.items():
        np.testing.assert_array_equal(regret, results.rounds - results.reward[label])
    means = results.summary()["regret_mean"]
    assert (
        means["greedy"] < 80
        and 370 < means["uniform"] < 430
        and "3 classes (barbera, barolo, grignolino)" in repr(results)
    )
    env = gym.make("linbandit/Classification-v0", **keywords).unwrapped
    check_env(env, skip_render_check=True)
    arms, _ = env.reset(seed=1)
    row = np.flatnonzero((env.rows == arms[0, :14]).all(axis=1))[0]
    np.testing.assert_array_equal(arms, np.kron(np.eye(3), env.rows[row]))
    assert env.classes[env.means.argmax()] == frame["target"][row]


def test_contrasts_and_a_column_of_variances(cli):
    rng = np.random.default_rng(0)
    group, variance = rng.choice(["a", "b-2", "c"], 600), rng.choice([1e-4, 0.01], 600)
    y = 0.2 * (group == "b-2") + np.sqrt(variance) * rng.choice([-1, 1], 600)
    pd.DataFrame({"group": group, "v": variance, "y": y}).to_csv("log.csv", index=False)
    command = "intervals log.csv --target y --intercept --theta-norm 1 --arm-norm 1.5 --noise-bound 1".split()
    command += ["--variance-column", "v"]
    status, output, _ = cli(*command, "--contrast", "2*group=b-2 - group=c", "--contrast", "group=c-group=a")
    features, known = np.column_stack([y**0, group == "b-2", group == "c"]), lb.Assumptions(3, 1, 1.5, noise_bound=1)
    lower, _ = lb.intervals("weighted-bernstein", features, y, known, at=[[0, 2, -1]], sequence=True, variance=variance)
    first, (found, null) = (lower > 0).argmax() + 1, output.splitlines()[-2:]
    assert (
        status == 0
        and f"{lower[-1, 0]:.8g}" in found
        and found.endswith(f"row {first + 1} (sample {first})")
        and null.endswith("never")
    )
    assert "did you mean 'group=c'" in cli(*command, "--contrast", "grup=c")[2]


@pytest.mark.parametrize("slip", ["drug.", "ｄｒｕｇ", "**drug**", "<b>drug</b>", "drug\0", "\x1b[1mdrug\x1b[0m"])
def test_a_category_that_is_nearly_another_is_refused_unless_listed(slip):
    frame = pd.DataFrame({"group": ["drug", "A+", "A-", "A"] * 5 + [slip], "y": np.sin(np.arange(21))})
    with pytest.raises(lb.InputError, match=r"row 20.*is nearly 'drug'"):
        read_regression(frame, "y")
    assert len(read_regression(frame, "y", categorical=["group"]).names) == 4


@pytest.mark.parametrize("columns", [["variant"], ["variant", "device"], ["one", "variant"]])
def test_without_an_intercept_no_category_is_held_to_a_mean_of_zero(cli, columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"variant": rng.choice(["A", "control"], 8000), "device": rng.choice(["pc", "tv"], 8000)})
    frame = frame.assign(one=1.0, y=1 * (rng.random(8000) < 0.1 + 0.1 * (frame["variant"] == "A")))
    frame[[*columns, "y"]].to_csv("log.csv", index=False)
    command = "intervals log.csv --target y --theta-norm 1 --arm-norm 1.5 --reward-range 0 1 --contrast".split()
    status, output, notes = cli(*command, "variant=A - variant=control")
    lower, upper = map(float, output.splitlines()[-1].split()[3:5])
    assert (status, notes) == (0, "") and 0 < lower < 0.1 < upper
    assert ("baselines: variant=A" in output) == ("one" in columns)
    assert "variant=A is a baseline" in cli(*command, "variant=A", "--intercept", "--arm-norm", 2)[2]


@pytest.mark.parametrize("noise", ["--noise-bound 1", "--reward-range 0 1", "--sub-gaussian 0.5", "--variance 0.25"])
@pytest.mark.parametrize(("doses", "unit"), [((0, 1), 1), ((0.25, 1), 1), ((0, 0.5, 1), 1000)])
def test_data_that_need_an_intercept_are_refused_without_one(cli, doses, unit, noise):
    rng = np.random.default_rng(0)
    dose, luck = rng.choice(doses, 4000), rng.random(4000)
    command = f"intervals log.csv --target y --theta-norm {1 / unit} --arm-norm {unit} {noise}".split()
    pd.DataFrame({"dose": unit * dose, "y": 1 * (luck < 0.3 - 0.1 * dose)}).to_csv("log.csv", index=False)
    status, output, error = cli(*command)
    assert (status, output) == (2, "") and "add --intercept" in error
    pd.DataFrame({"dose": unit * dose, "y": 1 * (luck < 0.4 * dose)}).to_csv("log.csv", index=False)
    status, output, _ = cli(*command)
    lower, upper = map(float, output.split()[-2:])
    assert status == 0 and 0 < lower < 0.4 / unit < upper


def test_a_row_of_zeros_without_an_intercept_gets_a_note():
    frame = pd.DataFrame({"treated": [1, 0, 0, 1], "y": [0.5, 0.1, 0.2, 0.4]})
    with pytest.warns(match="row 1 is 0.*--intercept"):
        known = {"theta_norm": 1, "arm_norm": 1, "sub_gaussian": 1}
        table_intervals(lb.Losan(), read_regression(frame, "y"), known, False, [], False, None)


def test_errors_about_the_target_give_advice_that_works(tmp_path):
    (tmp_path / "log.csv").write_text("x,won\n0.1,yes\n0.4,no\n")
    with pytest.raises(lb.InputError, match="recode words as numbers"):
        read_regression(tmp_path / "log.csv", "won")
    with pytest.raises(lb.InputError, match="columns seem to be 'x', 'won'"):
        read_regression(tmp_path / "log.csv", "reward")
