# A trend model plus a Gaussian process on its residuals. Needs coordinates.
estimator:
  _target_: fieldlens.models.kriging.Kriging
  # A regressor ({_target_: ...}) or the name of a column of predictions.
  # null: the least-squares log-distance line where the rows have a distance, otherwise the mean.
  trend: null
  neighbors: 32  # places that each prediction draws on
grid:
  neighbors: [16, 32, 64]
