# @package model.estimator
# The EMF paper's best LightGBM, for experiment=emf.
num_leaves: 100
n_estimators: 500
max_depth: 20
learning_rate: 0.1
