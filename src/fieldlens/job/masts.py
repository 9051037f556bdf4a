"""A drive test's masts, and the score of a model on whole masts that it was not fitted on."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from fieldlens.config.settings import Settings
from fieldlens.core import Fold, Table, sample_rows
from fieldlens.data.dataset import DISTANCE, GROUP, TRANSMITTER, Dataset
from fieldlens.errors import Check, UserError
from fieldlens.features.link import is_level
from fieldlens.features.masts import KnownMasts, describe_masts
from fieldlens.features.polar import Polar
from fieldlens.job.fitting import Rows, Task
from fieldlens.job.plan import LEAST_TRAINING_ROWS
from fieldlens.job.progress import Progress
from fieldlens.job.tasks import Tasks
from fieldlens.learning.search import Search
from fieldlens.splits.split import TARGET

MOST_FOLDS, MOST_ROWS = 5, 20_000  # of each fit, and of each test


@dataclass(frozen=True)
class MastTask(Task):
    """Gives each test row's error. It searches, calibrates and explains nothing."""

    known: KnownMasts

    def __str__(self) -> str:
        return f"{super().__str__()} of whole masts"

    def __call__(self) -> pd.Series | Check:
        fitting, test = self.fitting(), self.fold.test
        context = self.rows.context.iloc[test]
        inputs, gain = self.known.at_known_power(self.rows.inputs.iloc[test], context)
        try:
            model = fitting.model
        except UserError as error:
            return Check("no_mast_score", f"Some masts could not be held out. {error}")
        values = model.layout.values(inputs)
        if fitting.imputation:
            fitting.imputation.fill(values)
        return fitting.bounds.clip(model.predict(values) + gain.to_numpy()) - context[TARGET]


def held_out_masts(tasks: Tasks, progress: Progress) -> Iterator[Table | Check]:
    """The table `masts`, with a line for each model and transmitter, if rows have transmitters."""
    dataset, settings = tasks.plan.dataset, replace(tasks.settings, search=Search())
    if not isinstance(step := settings.features, Polar) or step.transmitter is None:
        return
    # For each row, its mast's number. The sectors of one mast share it.
    masts = step.sites(dataset).groupby(["x", "y"], dropna=False).ngroup()
    quantity, trials = _quantity(dataset, settings), []
    for rows in tasks.rows.values():
        own = masts[rows.context.index]
        cache = tasks.cache.within("masts", own.tolist())
        for number, fold in _folds(own, settings.seed):
            seen = describe_masts(rows.context.iloc[fold.train])
            known = KnownMasts(seen, quantity == "received_level", step.tx_power)
            trials.append(MastTask(rows, number, fold, settings, cache, known))
    returned = progress.map("holding out masts", trials) if trials else []
    yield from (each for each in returned if isinstance(each, Check))
    found = [each for each in returned if isinstance(each, pd.Series)]
    errors = pd.concat(found) if found else pd.Series(dtype=float)
    lines = pd.concat(_lines(rows, masts, errors) for rows in tasks.rows.values())
    yield Table("masts", lines.reset_index().assign(quantity=quantity))


def _quantity(dataset: Dataset, settings: Settings) -> str | None:
    """Whether the target is a level or a loss. None if its values do not tell, as in V/m."""
    target, distance = dataset.table[dataset.target], dataset.context[DISTANCE]
    with suppress(UserError):
        level = is_level(target.to_numpy(), distance.to_numpy(), settings.dataset.quantity)
        return "received_level" if level else "path_loss"
    return None


def _folds(masts: pd.Series, seed: int) -> Iterator[tuple[int, Fold]]:
    if (count := min(masts.nunique(), MOST_FOLDS)) > 1:
        for number, parts in enumerate(GroupKFold(count).split(masts, groups=masts)):
            fold = Fold(*(sample_rows(part, MOST_ROWS, seed) for part in parts))
            if len(fold.train) >= LEAST_TRAINING_ROWS:
                yield number, fold


def _lines(rows: Rows, masts: pd.Series, errors: pd.Series) -> pd.DataFrame:
    own, names = errors.reindex(rows.context.index), rows.context[TRANSMITTER].astype(str)
    scores = {
        "mast": masts[own.index].groupby(names).first(),
        "rmse_held_out": np.sqrt((own**2).groupby(names).mean()),
        "bias_held_out": own.groupby(names).mean(),
    }
    return describe_masts(rows.context).assign(**{GROUP: rows.group}, **scores)
