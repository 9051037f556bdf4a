"""Every command but `run`. Each imports what it needs, so that all start quickly."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fieldlens
from fieldlens.errors import UserError

USAGE_ERROR = 2
KEYS: dict[str, Any] = {"nargs": "*", "default": [], "metavar": "KEY=VALUE"}
TRUST: dict[str, Any] = {"action": "append", "default": [], "metavar": "MODULE.CLASS"}


def parse(arguments: list[str]) -> argparse.Namespace:
    """A command's `keys` may follow its options, where argparse would refuse them."""
    options, rest = (parser := _parser()).parse_known_args(arguments)
    if "keys" not in options or any(each.startswith("-") for each in rest):
        return parser.parse_args(arguments)
    options.keys = [*options.keys, *rest]
    return options


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "fieldlens", description="Fit, compare and explain models of field measurements."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("run", help="run an experiment or a sweep: see `fieldlens run --help`")

    def command(name: str, action: Callable[..., object], summary: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary)
        own.set_defaults(command=action)
        return own

    figure_keys = "report.format, report.width or report.labels"

    compare = command("compare", _compare, "every run below a folder, side by side")
    compare.add_argument("folder", type=Path)
    compare.add_argument("--out", type=Path, help="the page (default: FOLDER/comparison.html)")
    compare.add_argument("keys", **KEYS, help=figure_keys)

    predict = command("predict", _predict, "apply a run's model to new rows")
    predict.add_argument("run", type=Path, help="a run folder, or an exported model")
    predict.add_argument("file", type=Path)
    file_keys = "the file's dataset.sheet, .header, .delimiter or .encoding, or dataset.join"
    predict.add_argument("keys", **KEYS, help=file_keys)
    predict.add_argument("--out", type=Path, required=True, help=".csv, .tsv, .xlsx or .parquet")
    predict.add_argument("--explain", action="store_true", help="add each row's SHAP values")
    predict.add_argument("--trust", **TRUST)

    export = command("export", _export, "write a run's model as one file to hand over")
    export.add_argument("run", type=Path, help="a run folder")
    export.add_argument("--out", type=Path, required=True, help="a .zip file")
    export.add_argument("--scored", action="store_true", help="the last fold's model, no refit")
    export.add_argument("--with-rows", action="store_true", help="include training rows")
    export.add_argument("--trust", **TRUST)

    explain = command("explain", _explain, "draw one row's explanation; by default the worst")
    explain.add_argument("run", type=Path, help="a run folder")
    explain.add_argument("keys", **KEYS, help=figure_keys)
    which = explain.add_mutually_exclusive_group()
    which.add_argument("--row", type=int, metavar="N", help="its position in the source, from 0")
    which.add_argument("--time", help="such as '2024-03-31 14:00', on the data's own clock")
    which.add_argument("--worst", action="store_true", help="the largest held-out error")
    explain.add_argument("--group", help="look in this group alone")
    explain.add_argument("--method", help="whose stored values to draw (default: shap)")
    explain.add_argument("--out", type=Path, help=".png, .svg or .pdf (default: row_N)")
    explain.add_argument("--trust", **TRUST)

    explore = command("explore", _explore, "write an interactive page of a run's rows")
    explore.add_argument("run", type=Path, help="a run folder")
    explore.add_argument("--out", type=Path, help="the page (default: RUN/explorer.html)")

    report = command("report", _report, "draw a run again with other keys; fits nothing")
    report.add_argument("run", type=Path, help="a run folder")
    report.add_argument(
        "keys", **KEYS, help="of report, maps, coverage, subareas, analysis; threads"
    )
    report.add_argument("--trust", **TRUST)

    init = command("init", _init, "write a ./conf with commented examples")
    init.add_argument("file", type=Path, nargs="?", help="draft a dataset file for this table")
    init.add_argument("--target", help="its column to predict")

    sync = command("sync", _sync, "send the runs below a folder to W&B")
    sync.add_argument("folder", type=Path)
    sync.add_argument("--timeout", type=float, metavar="SECONDS", help="as tracking.timeout")

    workspace = command("workspace", _workspace, "save a ready view in a W&B project")
    workspace.add_argument("entity")
    workspace.add_argument("project", nargs="?", default="fieldlens")

    clear = command("clear-cache", _clear_cache, "remove cached work; runs are kept")
    clear.add_argument("output", type=Path, nargs="?", default=Path("outputs"))
    return parser


def _compare(options: argparse.Namespace) -> None:
    from fieldlens.config.analyses import figure_keys
    from fieldlens.report.comparison import compare
    from fieldlens.store.find import find_runs

    runs = find_runs(options.folder)
    for fault in (fault for run in runs for fault in run.faults):
        print(fault)
    keys = figure_keys(options.keys, "fieldlens compare FOLDER")
    comparison = compare(runs, options.out or options.folder / "comparison.html", **keys)
    print(*comparison.checks, *comparison.verdicts, f"Report: {comparison.path}", sep="\n")


def _predict(options: argparse.Namespace) -> None:
    from fieldlens.analyses.predict import predict_to_file
    from fieldlens.config.overrides import key_values
    from fieldlens.job.progress import explaining

    run = fieldlens.load_run(options.run, options.trust)
    keys = key_values(options.keys, "fieldlens predict RUN FILE --out FILE", "dataset.")
    with explaining(options.explain) as advance:
        predicted = predict_to_file(run, options.file, options.out, options.explain, keys, advance)
    predictions = predicted.predictions
    for check in predicted.checks:
        print(check)
    print(f"Wrote {len(predictions):,} predictions of {run.target} to {options.out}")
    for flag, count in predictions.select_dtypes(bool).sum().items():
        if count:
            print(f"{count:,} {'row is' if count == 1 else 'rows are'} flagged {flag}.")


def _export(options: argparse.Namespace) -> None:
    run = fieldlens.Run(options.run, trust=options.trust)
    run.export(options.out, options.scored, options.with_rows)


def _explain(options: argparse.Namespace) -> None:
    from fieldlens.analyses.one_row import explain_row, find_row
    from fieldlens.config.analyses import figure_keys
    from fieldlens.report.one_row import write_explanation

    run = fieldlens.Run(options.run, trust=options.trust)
    keys = figure_keys(options.keys, "fieldlens explain RUN")
    row, fold = find_row(run, options.row, options.time, options.group)
    found = explain_row(run, row, fold, options.method)
    print(*write_explanation(run, found, options.out, **keys), sep="\n")


def _explore(options: argparse.Namespace) -> None:
    page = fieldlens.Run(options.run).explore(options.out)
    print(f"Explorer, which holds rows of your data: {page}")


def _report(options: argparse.Namespace) -> None:
    from fieldlens.config.composition import search_first
    from fieldlens.config.overrides import key_values
    from fieldlens.job.analyse import report_again
    from fieldlens.job.workers import WORKERS

    search_first([Path("conf")])
    values = key_values(options.keys, "fieldlens report RUN")
    try:
        report_again(fieldlens.Run(options.run, trust=options.trust), values)
    finally:
        WORKERS.stop()
    run = fieldlens.Run(options.run)
    print(*run.conclusions, *run.checks, f"Report: {run.report}", sep="\n")


def _init(options: argparse.Namespace) -> None:
    from fieldlens.scaffold import init

    for file in init(Path("conf"), options.file, options.target):
        print(f"Wrote {file}")


def _sync(options: argparse.Namespace) -> int:
    from fieldlens.store.find import find_runs
    from fieldlens.tracking.later import send_later

    if options.timeout is not None and not 0 < options.timeout < math.inf:
        raise UserError("--timeout is a number of seconds above 0.")
    failed = False
    for outcome in send_later(find_runs(options.folder), options.timeout):
        print(f"{outcome.name}: {outcome.message}", flush=True)
        failed |= outcome.failed
    return USAGE_ERROR if failed else 0


def _workspace(options: argparse.Namespace) -> None:
    from fieldlens.tracking.workspace import save_view

    print(f"Saved the view: {save_view(options.entity, options.project)}")


def _clear_cache(options: argparse.Namespace) -> None:
    from fieldlens.store.cache import Cache

    if not (options.output / "runs").is_dir():
        raise UserError(f"{options.output} is not an output folder: it has no runs/.")
    Cache(options.output / "cache").clear()
    print(f"Cleared {options.output / 'cache'}")
