"""Sub-areas and clusters, on fields with a planted step and on the simulated drive test."""

import numpy as np
import pandas as pd
import pytest

import fieldlens
from fieldlens.analyses.subareas import SubAreas
from fieldlens.analyses.subareas.clusters import elbow
from fieldlens.analyses.subareas.squares import ranked_squares
from fieldlens.data.simulate import drive
from fieldlens.errors import Check, UserError
from fieldlens.report.figures import drawings_in
from fieldlens.report.figures.places import radio, subareas
from fieldlens.report.style import ReportFigure
from fieldlens.store.run import Run
from fieldlens.store.writer import RunWriter
from fieldlens.validation import build

WALL, HIDDEN = 12.0, 4.0  # of the step: what a feature shows, and what none does


def field(rows=2500, seed=0):
    """A square kilometre with a gentle slope, and a step up in one 100 m square."""
    rng = np.random.default_rng(seed)
    east, north = rng.uniform(0, 1000, (2, rows))
    wall = ((np.abs(east - 300) < 50) & (np.abs(north - 700) < 50)).astype(float)
    return pd.DataFrame(
        {
            "easting": east,
            "northing": north,
            "longitude": east / 1e5,
            "latitude": north / 1e5,
            "distance": np.hypot(east, north),
            "group": "all",
            "transmitter": "all",
            "wall": wall,
            "slope": east / 200,
            "ground": np.where(wall, "paved", "grass"),
            "loss": 100 + (WALL + HIDDEN) * wall + east / 200 + rng.normal(0, 0.3, rows),
        }
    )


def made_run(folder, frame, every=1, transform="none", per_group=False, methods=("shap",)):
    """A run whose model is the truth less the hidden part, explained in one of `every` rows."""
    features = ["wall", "slope", "ground"]
    writer = RunWriter(folder, dict.fromkeys(["dataset", "model", "split", "explainer"], "x"), "0")
    data = {"target": "loss", "features": features, "per_group": per_group}
    writer.start({"seed": 0, "dataset": {"transform": transform}}, data=data)
    target = np.exp(frame["loss"] / 100) if transform == "log" else frame["loss"]
    writer.rows("rows.parquet", frame[features].assign(loss=target))
    writer.rows("context.parquet", frame.drop(columns=[*features, "loss"]))
    held = frame.iloc[::every]
    values = pd.DataFrame({"wall": WALL * held["wall"], "slope": held["slope"], "ground": 0.0})
    keys = pd.DataFrame({"row": held.index, "group": held["group"], "fold": 0, "base": 100.0})
    writer.frame("predictions.parquet", keys.assign(predicted=100 + values.sum(axis=1), std=0.3))
    for method in methods:
        writer.attributions(method, keys, values / (100 if transform == "log" else 1), "loss")
    writer.finish({})
    return Run(writer.path)


def tables(run, **options):
    return {result.name: result.frame for result in SubAreas(**{"enabled": True} | options)(run)}


def checks(run, **options):
    return [
        result.message
        for result in SubAreas(**{"enabled": True} | options)(run)
        if isinstance(result, Check)
    ]


@pytest.mark.parametrize("every", [1, 5])
def test_the_step_is_found_and_split_into_what_is_explained_and_what_is_not(tmp_path, every):
    frame = field()
    found = tables(made_run(tmp_path, frame, every), count=2)
    first = found["subarea_differences"].iloc[0]
    assert (first["feature"], first["feature_part"]) == ("wall", WALL)
    assert first["unexplained"] == pytest.approx(HIDDEN, abs=0.4)
    assert first["explained"] + first["unexplained"] == pytest.approx(first["observed"])
    members = found["subarea_rows"]
    assert members["row"].is_unique
    members = members[members["subarea"] == 1].join(frame, on="row")
    assert ((members["cluster"] == "higher") == (members["wall"] == 1)).all()
    profile = found["subarea_profiles"].iloc[:2]
    assert profile["usual ground"].tolist() == ["grass", "paved"]
    assert profile["rows"].sum() == len(members)
    explained = members[members["row"] % every == 0]
    np.testing.assert_allclose(profile["observed"], explained.groupby("wall")["loss"].mean())


def test_a_transformed_target_is_compared_on_the_scale_of_its_attributions(tmp_path):
    first = tables(made_run(tmp_path, field(), transform="log"))["subarea_differences"].iloc[0]
    assert first["unexplained"] == pytest.approx(HIDDEN / 100, abs=0.004)


def test_every_method_has_contributions_but_log_sigma_explains_no_level(tmp_path):
    found = tables(made_run(tmp_path, field(), methods=("ebm", "shap", "shap_log_sigma")), count=1)
    assert set(found["subarea_contributions"]["method"]) == {"ebm", "shap", "shap_log_sigma"}
    assert set(found["subarea_differences"]["method"]) == {"ebm", "shap"}


def test_a_box_is_explained_as_it_is_given(tmp_path):
    frame = field()
    found = tables(made_run(tmp_path, frame), box=(0.002, 0.006, 0.004, 0.008))
    inside = frame["easting"].between(200, 400) & frame["northing"].between(600, 800)
    assert set(found["subarea_rows"]["row"]) == set(frame.index[inside])
    assert found["subarea_differences"]["feature"].tolist() == ["wall"]


@pytest.mark.parametrize("column", ["transmitter", "group"])
def test_a_difference_between_transmitters_or_models_is_no_step(tmp_path, column):
    frame = field()
    frame[column] = np.where(frame.index % 2, "a", "b")
    frame["loss"] += 40 * (frame.index % 2)
    found = tables(made_run(tmp_path, frame, per_group=column == "group"), count=2)
    members = found["subarea_rows"].join(frame, on="row")
    assert (members.groupby("subarea")[column].nunique() == 1).all()
    assert found["subarea_differences"]["observed"].between(12, 18).all()


def test_the_elbow_finds_three_levels_and_clusters_are_numbered_by_level(tmp_path):
    frame = field(600)
    level = frame["easting"] // 334
    frame["loss"] = 100 - 20 * level
    run = made_run(tmp_path, frame)
    assert (tables(run)["clusters"]["cluster"] == 3 - level).all()
    assert tables(run, clusters=5)["clusters"]["cluster"].nunique() == 5
    assert elbow(np.array([1, 0.7, 0.4, 0.1, 0.09, 0.08])) == 4


def test_the_first_square_is_the_most_varied_of_all():
    places = field(400).rename(columns={"loss": "observed"}).assign(scope=0, explained=True)
    places[["easting", "northing"]] -= 500

    def score(rows):
        return rows["observed"].var(ddof=0) * len(rows) / (len(rows) + 4) if len(rows) >= 6 else 0

    east, north, corners = places["easting"], places["northing"], range(-700, 500, 50)
    squares = (
        places[east.between(x, x + 200) & north.between(y, y + 200)]
        for x in corners
        for y in corners
    )
    assert score(next(ranked_squares(places, 200))) == pytest.approx(max(map(score, squares)))


def test_it_is_off_unless_asked_for(tmp_path):
    plain = made_run(tmp_path / "a", field().drop(columns=["distance", "transmitter"]))
    assert tables(plain, enabled=None) == {}
    assert "subareas" in tables(plain, enabled=None, count=1)
    assert "subareas" in tables(plain, enabled=True)
    unexplained = made_run(tmp_path / "b", field(200), methods=())
    assert "explainer=shap" in checks(unexplained, enabled=True)[0]


def test_finding_nothing_is_a_check(tmp_path):
    assert "subareas.box" in checks(made_run(tmp_path / "a", field(200)), box=(5, 5, 6, 6))[0]
    flat = field(200).assign(loss=100.0, easting=0.0, northing=0.0)
    assert "subareas.size" in checks(made_run(tmp_path / "b", flat))[0]
    assert "subareas.size" in checks(made_run(tmp_path / "c", field(4)))[0]


@pytest.mark.parametrize("options", [{"box": (4, 6, 3, 7)}, {"count": 0}, {"size": -1}])
def test_bad_options_are_named(options):
    with pytest.raises(UserError, match=f"subareas.{next(iter(options))}"):
        build(SubAreas, options, "subareas")


@pytest.fixture(scope="module")
def drive_run(tmp_path_factory):
    choices = ["dataset=sim_drive", "model=ebm", "explainer=ebm", "split=repeated_random"]
    choices += ["subareas.enabled=true", "maps.enabled=false"]
    output = f"paths.output={tmp_path_factory.mktemp('drive')}"
    return fieldlens.run([*choices, "split.repeats=1", "tracking.mode=disabled", output])


def test_the_simulated_obstacle_is_found_and_its_feature_named(drive_run):
    members = drive_run.table("subarea_rows").join(drive_run.rows, on="row")
    higher = members[members["cluster"] == "higher"]
    is_tall = higher["clutter_height"] == drive.OBSTACLE_HEIGHT
    at_obstacle = is_tall.groupby(higher["subarea"]).mean().loc[lambda share: share > 0.5].index
    differences = drive_run.table("subarea_differences").set_index("subarea").loc[at_obstacle]
    assert set(differences["feature"]) == {"clutter_height"}
    assert differences["feature_part"].max() == pytest.approx(drive.OBSTACLE_LOSS, rel=0.35)


def test_the_figures_are_drawn_and_those_with_positions_are_marked(drive_run):
    drawn = (
        item for draw in (*drawings_in(radio), *drawings_in(subareas)) for item in draw(drive_run)
    )
    columns = {item.name: item.columns for item in drawn if isinstance(item, ReportFigure)}
    for name in ("distance", "distance_angle", "clusters", "subareas"):
        assert set(columns[name]) & set(drive_run.context)
    assert {"angle_ring", "cluster_elbow", "subarea_1"} <= columns.keys()


def test_the_ring_shows_the_simulated_antenna_pattern(drive_run):
    (plate,) = radio.angle_ring(drive_run)
    effects = plate.figure.axes[0].collections[0].get_array().ravel()
    bearings = np.arange(2.5, 360, 5)
    pattern = -np.cos(np.radians(bearings - drive.BORESIGHT))
    assert np.ma.corrcoef(effects, pattern)[0, 1] > 0.8
    assert effects.mask[np.abs(bearings - 180) < 25].all()  # no street lies to the south
