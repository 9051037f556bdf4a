# @package model.estimator
# The EMF paper's best forest, for experiment=emf.
n_estimators: 200
criterion: squared_error
max_depth: 10
