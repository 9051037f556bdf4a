"""What the terminal shows. Users' text is never read as markup."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fieldlens.errors import Check
from fieldlens.evaluate.scores import MAIN, labels
from fieldlens.job.characters import print_any_character
from fieldlens.store.run import Run

MOST_LINES = 30  # of a table
HEADLINE = labels(MAIN)

_shown: set[tuple[str | None, str]] = set()  # a sweep lists the same columns once


def console() -> Console:
    print_any_character()
    plain = Console(markup=False, highlight=False, emoji=False)
    if not plain.is_terminal:
        plain.width = 160
    return plain


def say(message: str, style: str = "") -> None:
    console().print(message, style=style, soft_wrap=True)  # a path stays in one piece


def show_table(frame: pd.DataFrame, most: int = MOST_LINES) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in frame:
        is_number = pd.api.types.is_numeric_dtype(frame[name])
        table.add_column(Text(str(name)), justify="right" if is_number else "left", overflow="fold")
    shown = frame.head(most).round({HEADLINE["skill"]: 12})  # a baseline's own is 0, not -2e-16
    for line in shown.itertuples(index=False):
        table.add_row(*(Text(_cell(value)) for value in line))
    console().print(table)
    if len(frame) > most:
        say(f"... and {len(frame) - most:,} more in the report.")


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:z#.4g}".rstrip(".") if isinstance(value, float) else str(value)


def _name(run: Run) -> str:
    return run.name + (" (simulated data)" if run.simulated else "")


def show_data(run: Run, n_rows: int) -> None:
    """Print the columns that were read, the rows left out and the split."""
    features = "1 feature" if len(run.features) == 1 else f"{len(run.features)} features"
    say(f"\n{_name(run)}: {n_rows:,} rows, {features}, target {run.target}", "bold")
    reading = (run.manifest.sweep, run.manifest.hashes.data)
    if (columns := run.table("columns")) is not None and reading not in _shown:
        show_table(columns.assign(missing=columns["missing"].map("{:.0%}".format)))
    if run.manifest.sweep:
        _shown.add(reading)
    if removed := run.manifest.data.removed:
        say("Rows left out: " + "; ".join(f"{count:,} ({rule})" for rule, count in removed.items()))
    say(f"Split ({run.manifest.split.kind}): {run.manifest.split.in_words}")


def show_checks(checks: Iterable[Check]) -> None:
    for check in checks:
        say(str(check), "yellow")


def show_results(run: Run) -> None:
    groups = run.group_scores.rename_axis("group").reset_index()
    lines = [{"group": "mean", **run.metrics}]
    if len(groups) > 1:
        pooled = {name: run.metrics.get(f"{name}_pooled") for name in HEADLINE}
        lines = [*groups.head(MOST_LINES).to_dict("records"), *lines, {"group": "pooled", **pooled}]
    names = [name for name in HEADLINE if name in run.metrics]
    show_table(pd.DataFrame(lines)[["group", *names]].rename(columns=HEADLINE), len(lines))
    if len(groups) > MOST_LINES:
        say(f"The report has the other {len(groups) - MOST_LINES:,} groups.")
    if (low := run.metrics.get("rmse_ci_low")) is not None:
        spread = f"SD {run.metrics['rmse_sd']:.3g}, 95% interval {low:.4g} to "
        say(f"RMSE over folds: {spread}{run.metrics['rmse_ci_high']:.4g}")
    if horizon := run.manifest.horizon:
        say(f"These scores are {horizon}.")
    if bounds := run.manifest.bounds:
        say(bounds)
    for sentence in run.conclusions:
        say(sentence)
    show_checks(run.checks)


def show_sweep(runs: Sequence[Run], failures: Sequence[tuple[str, str]]) -> None:
    """One table of the finished runs, then each failed job with its cause."""
    if runs:
        say("\nAll jobs", "bold")
        show_table(side_by_side(runs).rename(columns=HEADLINE), len(runs))
    for job, cause in failures:
        say(f"FAILED {job}: {cause}", "red")


def side_by_side(runs: Sequence[Run]) -> pd.DataFrame:
    """A line for each run: its name, the keys that vary, its main scores and its seconds."""
    settings = pd.DataFrame(
        [dict(each.split("=", 1) for each in run.manifest.overrides if "=" in each) for run in runs]
    )
    # A reused run's overrides are those of the command that made it, which may not name the key.
    settings = _values_of(settings.columns, runs).combine_first(settings)[settings.columns]
    varied = [
        key
        for key in settings
        if key not in runs[0].choices and settings[key].nunique(dropna=False) > 1
    ]
    metrics = pd.DataFrame([run.metrics for run in runs])
    scores = metrics[[name for name in HEADLINE if name in metrics]]
    names = pd.Series(map(_name, runs), name="run")
    seconds = pd.Series((round(run.manifest.seconds["total"]) for run in runs), name="seconds")
    return pd.concat([names, settings[varied], scores, seconds], axis=1)


def _values_of(keys: pd.Index, runs: Sequence[Run]) -> pd.DataFrame:
    """Each run's value of these dotted keys, as text. Keys of whole sections are left out."""
    configs = [pd.json_normalize(run.config).filter(keys).map(str) for run in runs]
    return pd.concat(configs, ignore_index=True)
