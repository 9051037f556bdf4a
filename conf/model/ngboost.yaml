# Natural gradient boosting: trees for the mean and for log σ of a Normal distribution.
estimator:
  _target_: fieldlens.models.ngboost.NGBoost
  n_estimators: 2000  # at most: it stops early
  learning_rate: 0.05
  max_depth: 4
  min_samples_leaf: 5
  minibatch_frac: 0.5
  validation_fraction: 0.1  # of the training rows, to stop on
  early_stopping_rounds: 10
# The path-loss paper's grid: 400 candidates, so prefer search=halving.
grid:
  learning_rate: [0.01, 0.02, 0.03, 0.04, 0.05]
  max_depth: [1, 2, 3, 4]
  minibatch_frac: [0.5, 1.0]
  early_stopping_rounds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
