"""The members' weights, from their errors on inner folds."""

import numpy as np
from scipy.optimize import nnls

from fieldlens.core import Floats, Integers

LEAST_REACH = 0.02  # in the log of the RMSE: members this close to the best always contend
SHARED_LEVEL = 0.5  # the part of a level that all members miss, which is put down to chance
LEAST_WEIGHT = 0.03  # a member with less is not worth its fit
SUM_TO_ONE = 1e3  # the weight of that equation among the others
LONE_FOLD_DOUBT = 0.1  # stands for the disagreement between folds where there is only one


def weights_for(errors: Floats, folds: Integers, shrinkage: float, most: int) -> Floats:
    """Non-negative weights that sum to 1, of which at most `most` are not 0.

    `errors` is rows × members, and `folds` gives each row's fold.
    """
    errors = _without_shared_levels(_evened(errors, folds), folds)
    weights, kept = np.zeros(errors.shape[1]), np.arange(errors.shape[1])
    while True:
        found = _solved(errors[:, kept], folds, shrinkage)
        if len(kept) == 1 or (len(kept) <= most and found.min() >= LEAST_WEIGHT):
            weights[kept] = found
            return weights
        kept = np.delete(kept, found.argmin())


def held_out_errors(errors: Floats, folds: Integers, shrinkage: float, most: int) -> Floats:
    """The sum's errors, each fold's under the weights that the other folds give.

    Weights fitted to the same errors would flatter them, and so make the intervals too narrow.
    """
    summed = np.empty(len(errors))
    for own in (folds == fold for fold in np.unique(folds)):
        others = own if own.all() else ~own
        summed[own] = errors[own] @ weights_for(errors[others], folds[others], shrinkage, most)
    return summed


def _evened(errors: Floats, folds: Integers) -> Floats:
    """Each fold's errors over the root of its median member's RMSE.

    Its squares then count by the size of its errors, and not by that size squared. Otherwise one
    episode or hot spot would settle the weights alone.
    """
    numbers, of_row = np.unique(folds, return_inverse=True)
    sizes = np.array([np.median(np.mean(errors[folds == n] ** 2, axis=0)) for n in numbers])
    sizes = sizes / (sizes.mean() or 1.0) + 1e-3  # a fold may have no error at all
    return errors / sizes[of_row, None] ** 0.25


def _without_shared_levels(errors: Floats, folds: Integers) -> Floats:
    """Less part of the median member's mean error in each fold, but no more than any member's.

    A period or an area often lies higher or lower than all members expect. That would reward
    whichever member happens to lean the same way. A level that one member foresees is no chance.
    """
    errors = errors.copy()
    for own in (folds == fold for fold in np.unique(folds)):
        levels = errors[own].mean(axis=0)
        least = np.abs(levels).min()
        errors[own] -= np.clip(SHARED_LEVEL * np.median(levels), -least, least)
    return errors


def _solved(errors: Floats, folds: Integers, shrinkage: float) -> Floats:
    """The w that minimises |E w|² / |the best member's E|² + shrinkage × doubt × |w − e|².

    The doubt is how much the folds disagree about the members. It is large for a few areas or
    periods, whose ranking the next one may overturn, and next to nothing for many independent
    rows. e is near equal for the members that trail the best by less than the doubt, and fades
    for the rest.
    """
    sizes = np.linalg.norm(errors, axis=0)
    identity = np.eye(len(sizes))
    if sizes.min() <= 1e-9 * sizes.max():  # no error is left to lower
        return identity[sizes.argmin()]
    doubt = _doubt(errors, folds)
    contends = (sizes.min() / sizes) ** (1 / (LEAST_REACH + doubt))
    pull = np.sqrt(shrinkage * doubt)
    system = np.vstack([errors / sizes.min(), pull * identity, np.full(len(sizes), SUM_TO_ONE)])
    aims = np.concatenate([np.zeros(len(errors)), pull * contends / contends.sum(), [SUM_TO_ONE]])
    weights = nnls(system, aims)[0]
    return weights / weights.sum()


def _doubt(errors: Floats, folds: Integers) -> float:
    """The SD between folds of a member's log squared error, less that of the median member.

    It is the median over the members, so that a wild one casts no doubt on the others.
    """
    squares = np.array([np.mean(errors[folds == each] ** 2, axis=0) for each in np.unique(folds)])
    if len(squares) < 2:
        return LONE_FOLD_DOUBT
    logs = np.log(squares + 1e-3 * squares.mean())  # a fold may have no error at all
    spreads = np.std(logs - np.median(logs, axis=1, keepdims=True), axis=0, ddof=1)
    return float(np.median(spreads))
