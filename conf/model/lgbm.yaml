# LightGBM with the library's defaults.
estimator:
  _target_: lightgbm.LGBMRegressor
  verbose: -1
  deterministic: true # with the next line: the same trees on any number of threads
  force_col_wise: true
grid: # the EMF paper's
  num_leaves: [31, 50, 100]
  n_estimators: [100, 300, 500]
  max_depth: [5, 10, 20]
  learning_rate: [0.01, 0.05, 0.1]
