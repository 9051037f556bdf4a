"""`fieldlens explain`: one row's explanation, as a figure and in words."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from fieldlens.analyses.one_row import RowExplanation
from fieldlens.data.transforms import INVERSE
from fieldlens.errors import UserError
from fieldlens.files import write_bytes
from fieldlens.report.figures.drivers.waterfall import largest_effects, waterfall_of, where
from fieldlens.report.figures.explained import output_scale, title
from fieldlens.report.files import checks_on, picture
from fieldlens.report.options import Format, ReportOptions
from fieldlens.report.style import Look, label
from fieldlens.store.attributions import meaning
from fieldlens.store.run import Run

MOST_NAMED = 3


def write_explanation(
    run: Run, found: RowExplanation, out: Path | None = None, **keys: Any
) -> list[str]:
    """Write the figure, in the format of its suffix, and its numbers. Returns lines to print.

    `keys` are those of `FigureOptions`, in place of the run's own.
    """
    options = replace(run.options("report", ReportOptions), **keys)
    out = out or Path(f"row_{found.row}.{options.format}")
    if (suffix := out.suffix.lower()[1:]) not in get_args(Format):
        raise UserError(f"Cannot write {out}: end its name with .png, .svg or .pdf.")
    if any(out.resolve() == run.file(name).resolve() for name in run.files):
        raise UserError(f"--out {out} is part of the run: choose another name.")
    look = Look.of(replace(options, format=suffix), run)  # type: ignore[arg-type]
    with look.in_force():
        drawn = picture(waterfall_of(run, found, "row", ""), run.simulated, with_numbers=True)
        sentences = list(_in_words(run, found))
    numbers = out.with_name(f"{out.stem}_numbers.csv")
    write_bytes(out, drawn.files[suffix])
    write_bytes(numbers, drawn.files["csv"])
    return [*sentences, *map(str, checks_on([drawn], look)), f"Wrote {out} and {numbers}"]


def _in_words(run: Run, found: RowExplanation) -> Iterator[str]:
    observed = run.rows[run.target][found.row]
    seen = f"{where(run, found.row)}: {label(run, run.target)} was {observed:.4g}"
    if meaning(run, found.method).output == "mean":
        predicted = INVERSE[run.settings.dataset.transform](np.array(found.output))
        seen += f", and the model predicts {predicted:.4g}"
    yield f"{seen}."
    effects = largest_effects(run, found, MOST_NAMED)
    parts = "; ".join(f"{name} ({effect:+.3g})" for name, effect in effects.items())
    yield (
        f"By {title(found.method)}, these move {output_scale(run, found.method)} most from its "
        f"average of {found.base:.4g}: {parts}."
    )
    if not found.is_held_out:
        tested = run.predictions["predicted"][run.predictions["row"] == found.row]
        held_out = f" Held out, it was predicted as {tested.mean():.4g}." if len(tested) else ""
        yield f"This is the final model, which was trained on this row too.{held_out}"
