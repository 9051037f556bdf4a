# The path-loss paper's stack: a second EBM on an EBM's and NGBoost's out-of-fold predictions.
estimator:
  _target_: fieldlens.models.stacking.EBM2NGB
  ebm:  # takes the keys of model=ebm
    _target_: fieldlens.models.ebm.EBM
  ngboost:  # takes the keys of model=ngboost
    _target_: fieldlens.models.ngboost.NGBoost
  second:  # takes the keys of model=ebm, with more cautious defaults
    _target_: fieldlens.models.stacking.second_stage
# The corners of the paper's two grids, whose product has 120,000 candidates.
grid:
  ebm__learning_rate: [0.01, 0.05]
  ebm__max_leaves: [2, 4]
  ebm__max_rounds: [5000]  # steps this short need more rounds
  ngboost__learning_rate: [0.01, 0.05]
  ngboost__max_depth: [1, 4]
  ngboost__minibatch_frac: [0.5, 1.0]
