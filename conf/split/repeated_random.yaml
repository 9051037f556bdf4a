# Random 80/20 splits, stratified by quantiles of the target.
kind: repeated_random
repeats: 5
test_fraction: 0.2
