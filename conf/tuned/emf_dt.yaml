# @package model.estimator
# The EMF paper's best tree, for experiment=emf.
min_samples_split: 20
