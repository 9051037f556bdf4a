# The baseline: the mean of the training rows.
estimator:
  _target_: sklearn.dummy.DummyRegressor
