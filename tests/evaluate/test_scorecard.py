from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from known_functions import case_of, normal_table
from scipy.stats import spearmanr

from fieldlens.evaluate.scorecard.consistency import method_agreement, rank_intervals, row_agreement
from fieldlens.evaluate.scorecard.summary import score_card, verdict
from fieldlens.evaluate.scorecard.trials import assess
from fieldlens.explainers.lime import Lime
from fieldlens.explainers.method import Attributions, Method
from fieldlens.explainers.shap.methods import Shap
from fieldlens.explainers.shap.sampled import sampled_shap

SLOPES = np.array([8.0, -4, 2, 1, 0.5, 0, 0, 0])
NAMES = {"shap": "SHAP", "shuffled": "shuffled", "twin": "twin"}


@pytest.fixture(scope="module")
def case():
    return case_of(lambda x: x.to_numpy() @ SLOPES, normal_table("abcdefgh"))


@pytest.fixture(scope="module")
def shap(case):
    return replace(sampled_shap(case.model.output, case.rows, case.train[:50], 0), details={})


def judged(case, *attributions):
    tables = [assess(case, Method(), one, None)[0].frame for one in attributions]
    faithfulness = pd.concat(tables).assign(group="all", fold=0)
    importance = {one.method: pd.DataFrame([np.abs(one.values).mean(0)]) for one in attributions}
    card = score_card(importance, {}, {}, faithfulness, None, None)
    return card["faithfulness"], verdict(card, faithfulness, NAMES)


def errors(case, method, attributions, truth):
    lines = assess(case, method, attributions, truth)[1].frame.set_index("against")
    return lines["error"] / lines["size"]


def test_shuffled_attributions_are_clearly_less_faithful_than_shap(case, shap):
    values = np.random.default_rng(0).permuted(shap.values, axis=1)
    scores, sentence = judged(case, replace(shap, method="shuffled", values=values), shap)
    assert scores["shap"] > 1.5
    assert 0.6 < scores["shuffled"] < 1.4
    assert sentence.startswith("SHAP did best here")
    assert "40 rows, p < 0.001" in sentence


def test_no_winner_is_named_without_evidence(case, shap):
    assert "do not differ significantly" in judged(case, shap, replace(shap, method="twin"))[1]
    assert "no contest" in judged(case, shap)[1]


def test_error_against_the_truth(case):
    exact = (case.rows - case.train.mean(axis=0)) * SLOPES
    right, doubled = (Attributions("ebm", values, np.zeros(200)) for values in (exact, 2 * exact))
    assert errors(case, Method(), right, case.model.output)["truth"] < 0.12
    assert errors(case, Method(), doubled, case.model.output)["truth"] == pytest.approx(1, abs=0.15)


def test_shap_meets_the_truth_on_the_same_background(case, shap):
    assert errors(case, Shap(), shap, case.model.output)["truth"] < 1e-9
    halved = errors(case, Shap(), shap, lambda values: case.model.output(values) / 2)
    assert halved["truth"] == pytest.approx(1)


def test_scaled_lime_is_shap_for_a_model_of_categories():
    table = pd.DataFrame({"a": ["x", "y"] * 1000, "b": ["u", "u", "v", "v"] * 500})
    case = case_of(lambda x: 6 * x["a=x"] + 2 * x["b=u"], table)
    assert errors(case, Lime(), Lime()(case)[0], case.model.output)["truth"] < 0.12


def test_more_samples_change_less_with_the_seed(case):
    few, many = (
        errors(case, one, one(case)[0], None)["seed"] for one in (Lime(samples=100), Lime())
    )
    assert 0 < many < few / 3


def test_row_agreement_against_scipy_and_by_hand():
    first, second = np.random.default_rng(0).integers(-4, 5, size=(2, 20, 8)).astype(float)
    expected = [spearmanr(abs(a), abs(b)).statistic for a, b in zip(first, second, strict=True)]
    assert row_agreement(first, second)["rank"] == pytest.approx(np.mean(expected))
    found = row_agreement(np.array([[4.0, 3, 2, 1]]), np.array([[4.0, -1, 3, 2]]))
    assert (found["overlap"], found["sign"]) == (0.5, pytest.approx(2 / 3))


def test_opposite_methods_agree_in_rank_but_not_in_sign():
    values = normal_table("abcd", 50)
    keys = pd.MultiIndex.from_product([range(50), ["all"], [0]], names=["row", "group", "fold"])
    one = (values * [4, 3, 2, 1]).set_axis(keys)
    attributions = {"one": one, "opposite": -one.iloc[10:]}
    importance = {
        name: own.abs().groupby(level=[1, 2]).mean() for name, own in attributions.items()
    }
    lines = method_agreement(importance, attributions, values).set_index("level")
    for level in ("overall", "by row"):
        assert lines.loc[level, ["rank", "overlap", "sign"]].tolist() == pytest.approx([1, 1, 0])


def test_rank_intervals():
    importance = pd.DataFrame({"swaps": [1, 2, 1], "firm": [9, 9, 9], "too": [2, 1, 2]})
    intervals = rank_intervals(importance)
    assert intervals.index.tolist() == ["firm", "too", "swaps"]
    assert intervals.to_numpy().tolist() == [[1, 1, 1], [2, 2, 3], [2, 3, 3]]
