"""The data and the features of a run, as a paper would state them."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from fieldlens.data.dataset import EASTING, GROUP, ISSUED, PLACE, TIME, local_times
from fieldlens.data.spec import listed
from fieldlens.errors import listing
from fieldlens.features.step import STEPS
from fieldlens.report.methods.parts import described, written
from fieldlens.report.style import label, named
from fieldlens.store.run import Run

MOST_FEATURES = 30  # that are named


def data(run: Run) -> Iterator[str]:
    yield from _source(run)
    yield from _reshaping(run)
    yield from _exclusions(run)
    context = run.context
    extent = ""
    if (groups := context[GROUP].nunique()) > 1:
        by = listing([named(name) for name in listed(run.settings.dataset.group)])
        extent += f" in {groups:,} groups" + (f" (by {by})" if by else "")
    if EASTING in context:
        extent += f" at {len(context[PLACE].drop_duplicates()):,} positions"
    if TIME in context:
        times = local_times(context)
        extent += f", from {times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}"
    target = run.rows[run.target]
    yield f"The analysis used {len(context):,} rows{extent}."
    yield (
        f"The target was {label(run, run.target)}, with a mean of {target.mean():.4g} and a "
        f"standard deviation of {target.std():.4g}."
    )


def _source(run: Run) -> Iterator[str]:
    spec, files = run.settings.dataset, run.manifest.data.files
    if run.simulated:
        yield f"The data were simulated by fieldlens's '{spec.simulator}' simulator."
    elif len(files) > 1:
        yield f"The data were read from {len(files):,} files."
    elif source := spec.path or spec.published:
        yield f"The data were read from {PurePath(source).name}."


def _reshaping(run: Run) -> Iterator[str]:
    spec = run.settings.dataset
    if len(pivot := listed(spec.pivot)) == 2:
        yield f"The values of {pivot[1]} were spread into a column for each {pivot[0]}."
    for join in spec.joins:
        age = f", from records at most {join.tolerance} older than each row" if join.seconds else ""
        yield f"Further columns were joined from {PurePath(join.path).name}{age}."
    if spec.merges_by_time:
        rows = f"within each step of {spec.resample}" if spec.resample else "that share a time"
        yield f"Rows {rows} were merged by their {spec.aggregate or 'mean'}."


def _exclusions(run: Run) -> Iterator[str]:
    spec, quality = run.settings.dataset, run.settings.dataset.quality
    if spec.missing:
        yield f"These values were read as missing: {written(run, list(spec.missing))}."
    if any(check.code == "censored_values" for check in run.checks):
        yield f"Readings beyond a detection limit were handled by the rule '{spec.censored}'."
    for column, low, high in quality.ranges:
        sides = [
            f"{side} {it:g}" for side, it in (("below", low), ("above", high)) if it is not None
        ]
        if sides:
            yield f"Values of {named(column or run.target)} {' or '.join(sides)} were rejected."
    for column, *values in spec.where:
        yield f"Only rows whose {named(column)} was {' or '.join(map(str, values))} were kept."
    if spec.only:
        yield f"Only these groups were kept: {written(run, spec.only)}."
    if removed := run.manifest.data.removed:
        counts = listing([f"{count:,} ({rule})" for rule, count in removed.items()])
        yield f"Rows were left out as follows: {counts}."
    if quality.outliers:
        yield (
            f"Training rows whose target had a robust z-score above {quality.outliers:g} were "
            "withheld from fitting; no test row was removed for that reason."
        )


def features(run: Run) -> Iterator[str]:
    names, step = run.features, run.manifest.data.step
    inputs = "input was" if len(names) == 1 else f"{len(names):,} inputs were"
    yield f"The model's {inputs} {_named(run, names)}."
    own = {key: value for key, value in step.items() if key not in ("impute", "neighbors")}
    yield described(run, own, STEPS, "Features were derived by {}.")
    if forecast := run.manifest.forecast:
        yield (
            f"Each row was forecast {forecast.horizon} ahead, from features that were computed "
            "from the measurements up to the time of issue and from the calendar. A model that "
            "learns from features is fitted on the target less a share of its last value."
        )
        if forecast.known:
            yield (
                f"The values of {_named(run, forecast.known)} at the forecast time were taken as "
                "known in advance."
            )
    elif horizon := run.manifest.horizon:
        yield f"The scores are {horizon}."
    if categories := run.manifest.data.categorical:
        yield f"These were treated as categories: {_named(run, categories)}."
    if directions := [name for name in run.manifest.data.circular if name in names]:
        yield f"These were treated as directions: {_named(run, directions)}."
    used = run.rows[run.context[ISSUED].notna()] if ISSUED in run.context else run.rows
    if gaps := used[names].select_dtypes("number").isna().to_numpy().sum():
        unless = "" if step.get("impute") == "always" else ", unless the model accepts gaps"
        yield (
            f"The {gaps:,} missing numeric inputs were filled from the {step.get('neighbors')} "
            f"nearest training rows{unless}. The target was never imputed."
        )


def _named(run: Run, names: Sequence[str]) -> str:
    return listing([label(run, name) for name in names], MOST_FEATURES)
