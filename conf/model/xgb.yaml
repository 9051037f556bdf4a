# XGBoost with the library's defaults.
estimator:
  _target_: xgboost.XGBRegressor
grid: # the EMF paper's
  reg_lambda: [1, 5, 10]
  n_estimators: [100, 300, 500]
  learning_rate: [0.01, 0.05, 0.2]
  max_depth: [20]
