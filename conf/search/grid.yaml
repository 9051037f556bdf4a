# Score every candidate of model.grid on inner folds of the training rows, and fit the best.
kind: grid
folds: 5
