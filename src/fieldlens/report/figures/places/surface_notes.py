"""The words on a map of predictions: its scores, and what it assumes."""

from collections import defaultdict
from collections.abc import Iterable
from textwrap import shorten

import pandas as pd

from fieldlens.analyses.maps.system import MapSystem
from fieldlens.data.dataset import PLACE
from fieldlens.errors import listing
from fieldlens.report.figures.marks import short
from fieldlens.report.style import ReportTable, named

LEAST_R2, SIMILAR_WIDTH = 0.05, 0.9
MOST_LISTED = 8


def lacks_skill(line: pd.Series) -> bool:
    return bool(line.get("r2", 1) < LEAST_R2)


def noise_matters(described: pd.DataFrame) -> bool:
    """Whether the field's band is so much the narrower that it deserves a panel."""
    return "field_band" in described and described["field_band"].min() < SIMILAR_WIDTH


def score(line: pd.Series) -> str:
    errors, verdict = "Prediction", ""
    if pd.notna(line.get("rmse")):
        r2 = "below -1" if line["r2"] < -1 else f"{line['r2']:.2f}"  # a few places can give -4000
        errors = f"Held-out RMSE {line['rmse']:.3g}, R² {r2}"
    if lacks_skill(line):
        verdict = f"{'Hardly' if line['r2'] > 0 else 'No'} better than the mean"
    return "\n".join(filter(None, [short(line["name"], 36), verdict, errors.replace(" -", " −")]))


def band_score(line: pd.Series) -> str:
    if pd.isna(line.get("coverage")):
        return "Band of a new measurement"
    return f"Band of a new measurement\nholds {line['coverage']:.0%} at held-out places"


def field_band(line: pd.Series) -> str:
    if pd.isna(line["noise_sd"]):
        return "Band of the field itself:\nnot known"
    return "Band of the field itself,\nwithout noise"


def note(described: pd.DataFrame, system: MapSystem) -> str:
    """What a reader of the figure alone must know."""
    lacking = _listed(name for names in described["lacks"] for name in names.split(", "))
    names_by_note = defaultdict(list)
    for line in described.to_dict("records"):
        others = [name for name in line["varied"].split(", ") if name not in PLACE]
        model = line["model"] if line["is_own"] else f"kriging on {_listed(['position', *others])}"
        fixed = f" Fixed on this map: {shorten(line['held'], 140)}." if line["held"] else ""
        names_by_note[f"Model: {model}.{fixed}"].append(line["name"])
    notes = [f"{_listed(names)}. {text}" for text, names in names_by_note.items()]
    notes = notes if len(notes) > 1 else list(names_by_note)
    if lacking:
        notes.append(f"The run's own model needs {lacking}, which the cells lack.")
    if "field_band" in described and described["field_band"].isna().all():
        notes.append("Too few samples lie close together to tell the field from noise.")
    folds = ", ".join(described["split"].unique()).replace("_", " ")
    return " ".join([*notes, *([f"Folds: {folds}."] if folds else []), f"System: {system.name}."])


def _listed(names: Iterable[str]) -> str:
    return listing(dict.fromkeys(map(named, filter(None, names))), MOST_LISTED)


def assumptions(described: pd.DataFrame) -> ReportTable:
    headings = {
        "name": "Surface",
        "model": "Model",
        "varied": "Varies with",
        "held": "Fixed at",
        "cell": "Cell (m)",
        "noise_sd": "Noise (SD)",
        "outside": "Share of cells outside",
        "file": "GeoTIFF",
    }
    caption = (
        "A feature is fixed at its median or mode only if that hardly moves the predictions, or "
        "if maps.hold says so. To map with the run's model, give its features in maps.grid."
    )
    if len(described) < (total := described["surveys"].max()):
        caption += f" Of {total} groups, transmitters and areas, {len(described)} are mapped."
    shown = described.filter(headings).loc[:, lambda it: (it.ne("") & it.notna()).any()]
    return ReportTable("What the surface assumes", caption, shown.rename(columns=headings))
