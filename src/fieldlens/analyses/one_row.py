"""One row of a stored run: finding it, and what each feature added to its prediction."""

from dataclasses import dataclass

import pandas as pd

from fieldlens.analyses.predict import explained
from fieldlens.data.dataset import GROUP, TIME, local_times
from fieldlens.errors import UserError, listing, match_label, suggestion
from fieldlens.learning.variables import Variables
from fieldlens.store.attributions import SHAP, main_first, meaning
from fieldlens.store.run import Run
from fieldlens.store.table_names import WORST

ROUNDING = 1e-9


@dataclass(frozen=True)
class RowExplanation:
    """`base + effects.sum()` is the model's output, on the scale that it was fitted on."""

    row: int
    method: str
    base: float
    effects: pd.Series  # by feature
    is_held_out: bool  # whether the model that is explained was fitted without this row

    @property
    def output(self) -> float:
        """Without the sum's rounding error, which would show where it should be 0."""
        parts = [self.base, *self.effects]
        return 0.0 if abs(sum(parts)) < ROUNDING * max(map(abs, parts)) else sum(parts)


def find_row(
    run: Run, row: int | None = None, time: str | None = None, group: str | None = None
) -> tuple[int, int | None]:
    """The row with this number or time, or else the worst prediction; and its fold, if tested.

    Of several folds that tested the row, it is the one with the largest error.
    """
    context = run.context
    if group is not None:
        names = context[GROUP].astype(str)
        context = context[names == match_label(group, names.unique(), "--group", "group")]
    if time is not None:
        row = _at_time(context, time)
    elif row is not None and row not in context.index:
        nearest = context.index[abs(context.index - row).argmin()]
        raise UserError(
            f"The run has no row {row}{'' if group is None else ' in that group'}. Rows are "
            "numbered from 0 as in the source, and those that a rule removed are absent. The "
            f"nearest is {nearest}. For a row with no target, use `fieldlens predict --explain`."
        )
    tested = run.predictions
    tested = tested[tested["row"].isin(context.index if row is None else [row])]
    if len(tested):
        worst = tested.loc[(tested["observed"] - tested["predicted"]).abs().idxmax()]
        return int(worst["row"]), int(worst["fold"])
    if row is None:
        raise UserError(f"No row of the group '{group}' was tested. Give --row or --time.")
    return row, None


def _at_time(context: pd.DataFrame, text: str) -> int:
    if TIME not in context:
        raise UserError("This run's rows have no time. Give --row.")
    try:
        wanted = pd.Timestamp(pd.to_datetime(text, format="ISO8601").isoformat())
        times = context[TIME] if wanted.tz else local_times(context)
        distance = (times - (wanted.tz_convert(None) if wanted.tz else wanted)).abs()
        nearest = local_times(context)[distance.idxmin()]
    except ValueError:
        raise UserError(f"--time: write '{text}' as in '2024-03-31 14:00'.") from None
    found = context[distance == pd.Timedelta(0)]
    if found.empty:
        raise UserError(f"No row has the time {text}. The nearest is {nearest}.")
    if len(groups := found[GROUP].astype(str).unique()) > 1:
        raise UserError(
            f"{len(groups)} groups have that time: add --group. {suggestion('', groups)}"
        )
    if len(found) > 1:
        rows = listing(found.index, 10)
        raise UserError(f"{len(found)} rows have that time. Give --row with one of them: {rows}.")
    return int(found.index[0])


def explain_row(run: Run, row: int, fold: int | None, method: str | None = None) -> RowExplanation:
    """The stored explanation of the row's held-out prediction, or else SHAP of a stored model."""
    additive = [name for name in run.attributions if meaning(run, name).adds_up]
    if method is not None and method not in (*additive, SHAP):
        hint = suggestion(method, dict.fromkeys([SHAP, *additive]))
        raise UserError(f"--method: no stored values of '{method}' add up to a prediction. {hint}")
    of_mean = [name for name in additive if meaning(run, name).output == "mean"]
    for name in [method] if method else main_first(of_mean):
        if name in additive and (found := stored_explanation(run, name, row, fold)):
            return found
    if method not in (None, SHAP):
        raise UserError(f"Row {row} is not among the rows that {method} explained. Omit --method.")
    if (worst := run.table(WORST)) is not None:
        lines = worst[(worst["row"] == row) & (worst["fold"] == fold)]
        if len(lines):
            effects = lines.set_index("feature")["effect"]
            return RowExplanation(row, SHAP, lines["base"].iloc[0], effects, True)
    return _from_model(run, row)


def stored_explanation(run: Run, method: str, row: int, fold: int | None) -> RowExplanation | None:
    values = run.attributions[method]
    rows, folds = map(values.index.get_level_values, ("row", "fold"))
    if not (is_it := (rows == row) & (folds == fold)).any():
        return None
    base = run.attribution_details[method]["base"][is_it].iloc[0]
    return RowExplanation(row, method, base, values[is_it].iloc[0].dropna(), True)


def _from_model(run: Run, row: int) -> RowExplanation:
    """By the last fold's model if that tested the row. Other folds' models are not stored."""
    models, (group,) = run.predictors, run.model_of(run.context[GROUP][[row]])
    if group not in models:
        raise UserError(f"The group '{group}' had too few rows for a model, so row {row} has none.")
    tested = run.predictions[run.model_of(run.predictions[GROUP]) == group]
    last = tested[tested["fold"] == tested["fold"].max()]
    is_held_out = bool((last["row"] == row).any()) and run.manifest.format_version > 1
    predictor = models.load(group, scored=is_held_out)
    inputs = run.rows.loc[[row], list(predictor.model.layout.features)]
    ((predictor, inputs),) = predictor.for_times(inputs, run.context.loc[[row]])
    layout = predictor.model.layout
    names = Variables.of(predictor.model.estimator, layout.features, layout.raw).names
    base, *parts = explained(predictor, inputs, run.settings.seed).iloc[0]
    return RowExplanation(row, SHAP, base, pd.Series(parts[: len(names)], names), is_held_out)
