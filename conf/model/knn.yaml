# Nearest neighbours on standardised features. Ties go to the earlier training row.
estimator:
  _target_: fieldlens.models.knn.KnnRegressor
  n_neighbors: 10
  weights: distance
  p: 2
grid: # the EMF paper's
  n_neighbors: [5, 10, 25, 50, 100, 150]
  p: [1, 1.5, 2, 3]
  weights: [uniform, distance]
