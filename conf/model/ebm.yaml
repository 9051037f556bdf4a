# Explainable boosting machine: a curve for each feature and a few pairs. Fast settings.
estimator:
  _target_: fieldlens.models.ebm.EBM
  learning_rate: 0.5
  max_rounds: 500
  max_leaves: 3
  min_samples_leaf: 4
  interactions: 5  # pairs
  outer_bags: 4
  early_stopping_rounds: 30
# The path-loss paper's grid: 300 slow candidates, so prefer search=halving.
grid:
  learning_rate: [0.01, 0.02, 0.03, 0.04, 0.05]
  max_leaves: [2, 3, 4]
  min_samples_leaf: [2, 3, 4, 5, 6]
  early_stopping_rounds: [100, 200]
  early_stopping_tolerance: [1.0e-6, 1.0e-5]
  max_rounds: [5000]  # steps this short need more rounds
