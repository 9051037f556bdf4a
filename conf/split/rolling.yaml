# Consecutive test windows, each trained on all that came before a gap.
kind: rolling
folds: 5
test_fraction: 0.5 # of the rows, shared among the windows
gap: 1D
