# @package model.estimator
# The EMF paper's best kNN, for experiment=emf.
n_neighbors: 25
p: 1.5
weights: distance
