# Linear regression.
estimator:
  _target_: sklearn.linear_model.Ridge
  alpha: 0.001 # all but least squares, yet stable with one-hot and collinear columns
standardize: [features]
grid:
  alpha: [0.001, 0.1, 10, 1000]
