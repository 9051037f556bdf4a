# A neural network with one hidden layer.
estimator:
  _target_: sklearn.neural_network.MLPRegressor
  hidden_layer_sizes: 50
  learning_rate_init: 0.01
  early_stopping: true
  max_iter: 500
standardize: [features, target]
grid: # the EMF paper's
  hidden_layer_sizes: [2, 5, 10, 20, 50]
  activation: [identity, logistic, tanh, relu]
  learning_rate_init: [0.01, 0.1, 0.2, 0.5, 1.0]
