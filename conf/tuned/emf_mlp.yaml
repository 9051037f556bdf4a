# @package model.estimator
# The EMF paper's best network, for experiment=emf.
hidden_layer_sizes: 2
activation: relu
learning_rate_init: 1.0
