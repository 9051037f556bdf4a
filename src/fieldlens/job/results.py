"""The outcomes of the tasks, gathered into the run folder."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fieldlens.core import Table, joined
from fieldlens.data.dataset import TIME
from fieldlens.data.load import describe
from fieldlens.errors import Check, UserError
from fieldlens.evaluate import baselines, checks
from fieldlens.evaluate.drift import on_drift
from fieldlens.evaluate.headline import Summary
from fieldlens.evaluate.optimism import nearness
from fieldlens.explainers.importance import mean_shares, shares, standard_errors
from fieldlens.explainers.method import Effects, Importance
from fieldlens.job.fold_task import Outcome
from fieldlens.job.limits import describe_bounds
from fieldlens.job.plan import Plan
from fieldlens.job.refit import NOT_SAVED, Refit
from fieldlens.learning import abilities
from fieldlens.learning.variables import Variables
from fieldlens.store.models import save_index
from fieldlens.store.run import OTHER_COLUMNS
from fieldlens.store.writer import RunWriter

IMPORTANCE_COLUMNS = [
    "method",
    "group",
    "fold",
    "feature",
    "mean_abs",
    "mean_signed",
    "share",
    "mean_abs_se",
    "share_se",
]


def store_data(plan: Plan, writer: RunWriter) -> None:
    dataset = plan.dataset
    rows = plan.variables.with_place(plan.inputs, dataset.context)
    writer.rows("rows.parquet", rows.assign(**{dataset.target: dataset.table[dataset.target]}))
    with_role = [each.name for each in dataset.recipe.columns if each.roles]
    others = dataset.table.columns.intersection([*with_role, *dataset.features])
    if len(others := others.difference([*plan.inputs, dataset.target], sort=False)):
        writer.rows(OTHER_COLUMNS, dataset.table[others])
    writer.rows("context.parquet", dataset.context)
    writer.update(bounds=describe_bounds(plan))
    writer.add([*describe(dataset), *plan.checks()])
    writer.add(nearness(plan.scheme))


def store_outcomes(
    plan: Plan, returned: Sequence[Outcome | Check], writer: RunWriter
) -> pd.Series | None:
    """Store the folds' results. Returns each feature's share of importance, if measured."""
    outcomes = [each for each in returned if isinstance(each, Outcome)]
    skipped = [each for each in returned if isinstance(each, Check)]
    if not outcomes:
        raise UserError(skipped[0].message)
    writer.update(unit_seconds=sum((each.seconds for each in outcomes), Counter()))
    tables = joined(table for outcome in outcomes for table in _tables(outcome))
    writer.add([*skipped, *(Table(name, frame) for name, frame in tables.items())])
    writer.add(found for each in outcomes for found in each.results if isinstance(found, Check))
    predictions = pd.concat([outcome.predictions for outcome in outcomes], ignore_index=True)
    if plan.forecast:
        columns = plan.forecast.baselines(plan.dataset.target)
        rivals = pd.DataFrame(
            {name: plan.dataset.table[column] for name, column in columns.items()}
        )
        predictions = baselines.with_baselines(predictions, rivals)
    writer.frame("predictions.parquet", predictions)
    metrics = _store_scores(plan, predictions, tables, writer)
    by_method = mean_shares(_store_explanations(plan, outcomes, writer))
    first = None if by_method.empty else plan.variables.shared_out(by_method.iloc[:, 0])
    setup = _setup(plan, predictions["observed"], has_effects="effects" in tables)
    writer.add(checks.on_scores(metrics, setup))
    writer.add(baselines.on_forecast(metrics, setup) if plan.forecast else ())
    writer.add(checks.on_intervals(metrics, predictions, plan.settings.intervals, setup))
    if plan.settings.split.design == "time" and TIME in plan.dataset.context:
        times = predictions["row"].map(plan.dataset.context[TIME])
        writer.add(on_drift(predictions["predicted"] - predictions["observed"], times))
    writer.add(checks.on_zeros(metrics, predictions))
    writer.add(checks.on_magnitudes(predictions, plan.settings.dataset.transform))
    if first is not None:
        writer.add(checks.on_correlation(plan.inputs, first, plan.dataset.sources, setup))
    writer.add(checks.on_range(tables["outside_range"].groupby("feature")["share"].mean(), first))
    return first


def _setup(plan: Plan, tested: pd.Series, has_effects: bool) -> checks.Setup:
    settings, estimator = plan.settings, plan.settings.model.estimator
    is_ensemble = abilities.has_summands(estimator)
    return checks.Setup(
        per_group=plan.per_group,
        is_baseline=abilities.is_constant(estimator),
        interpolates=abilities.interpolates(estimator),
        is_ensemble=is_ensemble,
        can_search=bool(settings.model.grid) and settings.search.kind == "none" and not is_ensemble,
        is_explained=bool(settings.explainer.methods),
        has_effects=has_effects,
        knows_future=bool(settings.dataset.known),
        test_spread=tested.std() / (plan.dataset.table[plan.dataset.target].std() or np.nan),
    )


def store_models(
    plan: Plan, refits: Sequence[Refit], returned: Sequence[Check | None], writer: RunWriter
) -> None:
    """List the models that were saved, and the refits' checks."""
    writer.add(filter(None, returned))
    pairs = zip(refits, returned, strict=True)
    stored = [refit for refit, check in pairs if not (check and check.code == NOT_SAVED)]
    if saved := {refit.rows.group: refit.index for refit in stored}:
        save_index(writer.path, saved, plan.per_group, plan.dataset.recipe)


def _tables(outcome: Outcome) -> Iterator[Table]:
    group_of_row = outcome.predictions.set_index("row")["group"]
    for result in outcome.results:
        if isinstance(result, Effects):
            result = Table("effects", result.curves.assign(method=result.method))
        if isinstance(result, Table):
            # A line about one row names that row's group. Any other is about a whole model.
            lines = result.frame
            group = lines["row"].map(group_of_row) if "row" in lines else outcome.group
            yield Table(result.name, lines.assign(group=group, fold=outcome.fold))


def _store_scores(
    plan: Plan, predictions: pd.DataFrame, tables: dict[str, pd.DataFrame], writer: RunWriter
) -> dict[str, float]:
    fits = tables["training"].set_index(["group", "fold"])
    unit = plan.dataset.units.get(plan.dataset.target)
    summary = Summary.of(predictions, plan.settings.split.design, plan.test_to_train, unit)
    scores, metrics = summary.scores, summary.metrics
    metrics |= fits[["rmse_train", "r2_train"]].mean().to_dict()
    metrics |= {"n_rows": len(plan.inputs), "n_test": predictions["row"].nunique()}
    metrics["n_features"] = plan.inputs.shape[1]
    if "selection" in tables:
        fits["n_selected"] = tables["selection"].groupby(["group", "fold"])["kept"].sum()
        metrics["n_selected"] = fits["n_selected"].mean()
    keys = ["group", "fold"] if plan.per_group else ["fold"]
    scores = scores.join(fits if plan.per_group else fits.droplevel("group"), on=keys)
    writer.frame("scores.csv", scores)
    writer.add([Table("group_scores", summary.by_group.reset_index())])
    writer.metrics(metrics)
    return metrics


def _store_explanations(plan: Plan, outcomes: Sequence[Outcome], writer: RunWriter) -> pd.DataFrame:
    variables, by_method = plan.variables, defaultdict(list)
    for outcome in outcomes:
        for keys, attributions in outcome.explained:
            by_method[attributions.method].append((keys, attributions))
    importance = []
    meanings: dict[str, dict[str, object]] = {}
    for method, parts in by_method.items():
        details = pd.concat(
            [keys.assign(base=each.base, **each.details) for keys, each in parts], ignore_index=True
        )
        first, values = parts[0][1], np.concatenate([each.values for _, each in parts])
        summed = variables.summed(values)
        writer.attributions(method, details, summed, _scale(plan, first.output))
        meanings[method] = {"output": first.output, "adds_up": first.adds_up}
        if scales := [each.scale for _, each in parts if each.scale is not None]:
            writer.add(
                [Table(f"{method}_scale", variables.factors(values, np.concatenate(scales)))]
            )
        importance.append(_mean_attributions(details, summed).assign(method=method))
    for outcome in outcomes:
        for given in (each for each in outcome.results if isinstance(each, Importance)):
            meanings.setdefault(given.method, {"measure": given.measure})
            lines = _given_importance(given, variables)
            importance.append(lines.assign(group=outcome.group, fold=outcome.fold))
    writer.update(attributions=meanings)
    table = pd.concat(importance, ignore_index=True) if importance else pd.DataFrame()
    table = table.reindex(columns=IMPORTANCE_COLUMNS)
    writer.frame("importance.csv", table)
    return table


def _scale(plan: Plan, output: str) -> str:
    target, transform = plan.dataset.target, plan.settings.dataset.transform
    fitted = target if transform == "none" else f"{transform}({target})"
    return fitted if output == "mean" else f"{output} of {fitted}"


def _mean_attributions(keys: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    by = [keys["group"], keys["fold"]]
    values = values.rename_axis(columns="feature")
    means = {"mean_abs": values.abs().groupby(by).mean(), "mean_signed": values.groupby(by).mean()}
    errors = np.array([standard_errors(part.to_numpy()) for _, part in values.groupby(by)])
    table = pd.DataFrame({name: wide.stack() for name, wide in means.items()}).reset_index()
    table["share"] = shares(means["mean_abs"].to_numpy()).ravel()
    return table.assign(mean_abs_se=errors[:, 0].ravel(), share_se=errors[:, 1].ravel())


def _given_importance(given: Importance, variables: Variables) -> pd.DataFrame:
    """A shuffle that lowers the error shows no importance; its sign is kept beside it."""
    signed = variables.summed(np.array([given.values])).to_numpy()[0]
    sizes = signed.clip(min=0)
    lines = pd.DataFrame({"method": given.method, "feature": variables.names})
    return lines.assign(mean_abs=sizes, mean_signed=signed, share=shares(sizes))
