# One regression tree.
estimator:
  _target_: sklearn.tree.DecisionTreeRegressor
  min_samples_split: 20
grid: # the EMF paper's
  min_samples_split: [2, 5, 10, 20, 50]
