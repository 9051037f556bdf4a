"""NUTS for a straight line with Normal errors, compiled once for data of any size.

Standardise the predictor, and replace the target by its least-squares residuals over their root
mean square. In those units, a line that lies `level` above the least-squares line at the mean
predictor, and is `slope` steeper, leaves a sum of squares of `rows × (1 + level² + slope²)`. So
the likelihood needs only the number of rows, and a draw costs the same however many there are.

The priors are centred on the least-squares fit, but each is only as sharp as one row's worth of
data. Its standard errors as priors would count the data twice.
"""

import warnings
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from fieldlens import threads
from fieldlens.core import Floats
from fieldlens.files import writable_caches


@cache
@writable_caches()
def _arviz() -> Any:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        # Before 1.0, its first import of a day renames a file, and fails if another process wins.
        with suppress(FileNotFoundError):
            import arviz
        import arviz
    return arviz


@cache
@writable_caches()
def _compiled() -> Any:
    _arviz()  # before PyMC imports it
    import nutpie
    import pymc as pm
    import pytensor

    # With no C modules and no cached kernels, there are no files for two processes to fight over.
    with pytensor.config.change_flags(cxx="", numba__cache=False, mode="FAST_COMPILE"):
        with pm.Model() as model:
            rows = pm.Data("rows", 1.0)
            level, slope = pm.Normal("level", 0, 1), pm.Normal("slope", 0, 1)
            sigma = pm.HalfCauchy("sigma", 1)
            squares = rows * (1 + level**2 + slope**2)
            pm.Potential("likelihood", -rows * pm.math.log(sigma) - squares / (2 * sigma**2))
        return nutpie.compile_pymc_model(model)


def sample(rows: int, *, chains: int, draws: int, tune: int, seed: int) -> tuple[Floats, int]:
    """(Level, slope, σ) × chains × draws, in the standardised units; and the divergences."""
    model = _compiled().with_data(rows=float(rows))
    import nutpie

    trace = nutpie.sample(
        model,
        chains=chains,
        draws=draws,
        tune=tune,
        seed=seed,
        cores=min(chains, threads.available()),
        save_warmup=False,
        progress_bar=False,
    )
    drawn = np.array([trace.posterior[name] for name in ("level", "slope", "sigma")])
    return drawn, int(trace.sample_stats["diverging"].sum())


def summarise(draws: Floats) -> dict[str, float]:
    """One parameter's posterior, its rank-normalised R-hat and its bulk effective sample size."""
    low, high = np.quantile(draws, [0.025, 0.975])
    with np.errstate(invalid="ignore", divide="ignore"):  # chains that never moved
        r_hat, ess = _arviz().rhat(draws), _arviz().ess(draws)
    summary = {"mean": draws.mean(), "sd": draws.std(), "low": low, "high": high}
    return {name: float(value) for name, value in (summary | {"r_hat": r_hat, "ess": ess}).items()}
