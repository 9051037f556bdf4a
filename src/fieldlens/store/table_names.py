"""The tables that fieldlens may store, so that a mistyped name can be told from an absent table."""

from fieldlens.explainers.method import METHODS

SUBAREA_TABLES = (
    *("clusters", "cluster_elbow", "subareas", "subarea_rows", "subarea_profiles"),
    *("subarea_contributions", "subarea_differences"),
)
TREND_TABLES = ("trend", "change", "yearly", "placebos", "trend_blocks")
NETWORK = "network_"  # before each of those names: of all groups as one series
CONCLUSIONS = "conclusions"  # an analysis's `sentence`s, for the terminal and the report
WORST = "worst_explained"  # SHAP values of the worst row of each fold whose model is not stored
ERRORS_BY = "errors_by"
TABLES = (
    *("columns", "outliers", "nearness", "training", "outside_range", "group_scores"),
    *("search", "selection", "selection_curve"),
    *("members", "covariance", "variogram", "posterior", "posterior_trace"),
    *("effects", "interactions", "interaction_rows", "term_importance", "term_pairs"),
    *(f"{method}_{part}" for method in METHODS for part in ("conditions", "scale")),
    *("counterfactuals", "faithfulness", "attribution_errors", "explainer_seconds"),
    *("surfaces", "boundary", "next_sites", "position_predictions"),
    *("propagation", "masts", "coverage", "coverage_curve", "servers"),
    *SUBAREA_TABLES,
    *("normalised", *TREND_TABLES, *(NETWORK + name for name in TREND_TABLES)),
    *(CONCLUSIONS, WORST, ERRORS_BY),
)


def table_file(name: str) -> str:
    return f"tables/{name}.parquet"
