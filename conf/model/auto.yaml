# A weighted sum of the members below, weighted on inner folds of the run's kind of split.
defaults:
  - override /intervals@_global_.intervals: auto
  - _self_

estimator:
  _target_: fieldlens.models.ensemble.Ensemble
  effort: 1 # 2 takes about twice the work
  members: # any regressors; null leaves one out
    trees: # for steps and thresholds, where a line misleads
      _target_: fieldlens.models.ensemble.Boosted
      leaves: 15
      learning_rate: 0.08
      rounds: 200
      fewest_rounds: 75
      options:
        min_data_in_leaf: 8
        feature_fraction: 0.7
        bagging_fraction: 0.8
        bagging_freq: 1
        max_bin: 127
    deep_trees: # on all rows and columns, for rare conditions that a sample would miss
      _target_: fieldlens.models.ensemble.Boosted
      leaves: 63
      learning_rate: 0.15
      rounds: 130
      fewest_rounds: 50
      options:
        max_depth: 6
        min_data_in_leaf: 2
        feature_fraction: 1.0
        lambda_l2: 1
    random_trees: # local means, which stay calm in conditions that the training rows lack
      _target_: fieldlens.models.ensemble.Forest
    ridge_and_random_trees: # the trees fit what the ridge leaves, so the sum can extrapolate
      _target_: fieldlens.models.ensemble.Boosted
      trend: {_target_: fieldlens.models.linear.TunedRidge, least_penalty: 0.01}
      leaves: 63
      learning_rate: 0.08
      rounds: 200
      fewest_rounds: 40
      options:
        extra_trees: true
        min_data_in_leaf: 4
        feature_fraction: 1.0
        bagging_fraction: 0.5
        bagging_freq: 1
        lambda_l2: 3
        max_bin: 127
    gaussian_process: # for smooth relations and their interactions
      _target_: fieldlens.models.gaussian_process.GaussianProcess
    ridge: # for many columns that are alike, as in spectra
      _target_: fieldlens.models.linear.TunedRidge
      least_penalty: 0.0
    recent_ridge: # this and the next follow a drift; only where the test rows come later
      _target_: fieldlens.models.ensemble.Recent
      estimator: {_target_: fieldlens.models.linear.LimitedRidge, alpha: 3.0}
    recent_trees:
      _target_: fieldlens.models.ensemble.Recent
      estimator: {_target_: fieldlens.models.ensemble.Forest, trees: 10, leaves: 32}
    ridge_and_kriging: # only where the rows have coordinates
      _target_: fieldlens.models.kriging.Kriging
grid:
  shrinkage: [0.3, 3, 30]
