# Intervals for any model, from its errors on held-out training rows.
kind: conformal
level: 0.9
folds: 5
