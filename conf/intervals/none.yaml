# Intervals only from a model's own predictive distribution.
kind: none
level: 0.95
