"""A run's figures and report.html."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module

import pandas as pd

from fieldlens.analyses.analysis import Analysis
from fieldlens.analyses.masts import held_out_rmse
from fieldlens.core import File
from fieldlens.errors import Check, cause_of
from fieldlens.evaluate.scores import labels
from fieldlens.report.answer import answer
from fieldlens.report.figures import Draw, Drawings, drawings_in
from fieldlens.report.figures.accuracy.errors_by import error_sheets
from fieldlens.report.figures.accuracy.overview import score_sheet
from fieldlens.report.files import RenderedFigure, checks_on, picture
from fieldlens.report.methods import Methods
from fieldlens.report.options import ReportOptions
from fieldlens.report.page import render
from fieldlens.report.style import Look, ReportFigure, ReportTable, named
from fieldlens.store.damage import DamagedRunError
from fieldlens.store.manifest import ListedFigure
from fieldlens.store.revision import Revision, made_by_analyses
from fieldlens.store.run import Run
from fieldlens.store.table_names import table_file

# Each heading's modules of `figures`.
SECTIONS = {
    "Weather normalisation": ("normalised",),
    "Accuracy": ("accuracy.overview", "accuracy.errors_by", "accuracy.cycles", "places.masts"),
    "Uncertainty": ("accuracy.uncertainty", "accuracy.exceedance"),
    "What drives the predictions": ("drivers.attributions", "drivers.lime"),
    "How features act": (
        *("effects.dependence", "effects.curves", "effects.gain", "effects.interactions"),
        *("effects.over_time", "effects.wind", "effects.terms", "places.radio"),
    ),
    "What would change a prediction": ("drivers.counterfactuals",),
    "Places": ("places.maps", "places.surfaces", "places.coverage", "places.subareas"),
    "More on accuracy": ("accuracy.further",),
    "Which explanation to trust": ("drivers.scorecard",),
    "The model": (
        "model.members",
        "model.equation",
        "model.selection",
        "model.search",
        "model.posterior",
        "model.kriging",
    ),
    "The data": ("data",),
}
FOLDED = ("More on accuracy", "Which explanation to trust", "The model", "The data", "Methods")

REPORT = "report"
FigureResults = list[RenderedFigure | ReportTable | Check]


@dataclass(frozen=True)
class FigureTask:
    """Draws one function's figures, in any process."""

    heading: str
    draw: Draw
    run: Run  # nothing of it is read, so that it is quick to send
    attempt: str
    look: Look

    def __call__(self) -> FigureResults:
        if (key := self.attempt) not in _opened:
            _opened.clear()
            _opened[key] = replace(self.run)
        run = _opened[key]
        drawn: FigureResults = []
        try:
            with self.look.in_force():
                for item in self.draw(run):
                    drawn.append(
                        picture(item, run.simulated) if isinstance(item, ReportFigure) else item
                    )
        except DamagedRunError:
            raise
        except Exception as error:  # one figure is not worth a run's results
            message = f"The figure '{self.draw.__name__}' could not be drawn ({cause_of(error)})."
            drawn.append(Check("figure_failed", message))
        return drawn


_opened: dict[str, Run] = {}  # a process reads the run's files once for all its figures


def write_report(
    revision: Revision,
    run_all: Callable[[Sequence[FigureTask]], list[FigureResults]],
    analyses: Mapping[str, Analysis],
    users_own: Analysis | None = None,
) -> None:
    run, attempt = revision.run, secrets.token_hex()
    options = run.options(REPORT, ReportOptions)
    look = Look.of(options, run)
    unread = Run(run.path, draft=run.draft, trust=run.trust)
    tasks = [FigureTask(*each, unread, attempt, look) for each in drawings(options, users_own)]
    sections: dict[str, list[RenderedFigure | ReportTable | str]] = defaultdict(list)
    for task, drawn in zip(tasks, run_all(tasks), strict=True):
        sections[task.heading] += [item for item in drawn if not isinstance(item, Check)]
        revision.add(REPORT, [item for item in drawn if isinstance(item, Check)])
    read = _opened.pop(attempt, run)  # it holds the rows already
    pictures = [
        item for items in sections.values() for item in items if isinstance(item, RenderedFigure)
    ]
    for each in pictures:
        files = each.files.items()
        revision.add(REPORT, [File.of(f"figures/{each.name}.{end}", data) for end, data in files])
    revision.add(REPORT, checks_on(pictures, look))
    revision.list_figures(
        ListedFigure(each.name, each.title, None if each.columns is None else list(each.columns))
        for each in pictures
    )
    run = revision.run
    with look.in_force():
        title = f"{named(run.target)}: {run.choices['model']} on {run.choices['dataset']}"
        methods, summary = Methods.of(read, analyses), answer(run)
    sections["Methods"] += [f"{heading}. {text}" for heading, text in methods.paragraphs.items()]
    sections["Methods"].append("methods.md in the run folder has this text, with its references.")
    page = render(title, _facts(run), run.checks, sections, run.simulated, summary, FOLDED)
    texts = {"report.html": page, "methods.md": methods.markdown, "references.bib": methods.bibtex}
    revision.add(REPORT, [File.of(name, text.encode()) for name, text in texts.items()])


def drawings(options: ReportOptions, users_own: Analysis | None) -> Iterator[tuple[str, Draw]]:
    """Each function that yields figures or tables, under its heading."""
    for heading, modules in SECTIONS.items():
        for module in modules:
            for draw in drawings_in(import_module(f"fieldlens.report.figures.{module}")):
                if options.figures or draw in (score_sheet, error_sheets):
                    yield heading, draw
    if users_own:
        heading = f"Analysis: {type(users_own).__name__}"
        if options.figures:
            yield heading, users_own.figures
        yield heading, _tables_of_analysis


def _tables_of_analysis(run: Run) -> Drawings:
    files = made_by_analyses(run)["analysis"].files
    for name in run.tables:
        if (file := table_file(name)) in files:
            yield ReportTable(name, f"Stored as {file}.", run.read(file, pd.read_parquet))


def _facts(run: Run) -> dict[str, str]:
    metrics, n_groups = run.metrics, len(run.group_scores)
    facts = {}
    for key, name in labels(["rmse", "r2"]).items():
        if metrics[key] is not None:
            facts[name] = f"{metrics[key]:.3g}"
        if metrics.get(f"{key}_ci_low") is not None:
            facts[name] += (
                f" (95%: {metrics[f'{key}_ci_low']:.3g} to {metrics[f'{key}_ci_high']:.3g})"
            )
    if (masts := run.table("masts")) is not None and (rmse := held_out_rmse(masts)) >= 0:
        facts["RMSE with whole masts held out"] = f"{rmse:.3g}"
    facts["Rows"] = f"{metrics['n_rows']:,} ({metrics['n_test']:,} tested)"
    if n_groups > 1:
        models = "a model each" if run.manifest.data.per_group else "one model"
        facts["Groups"] = f"{n_groups}, {models}"
    chosen = {group: option for group, option in run.choices.items() if option != "none"}
    return facts | {group.capitalize(): option for group, option in chosen.items()}
