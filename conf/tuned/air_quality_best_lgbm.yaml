# @package model.estimator
# Chosen by training on the years before 2016 and testing on 2016.
n_estimators: 500
learning_rate: 0.08
num_leaves: 31
colsample_bytree: 0.5
