# One random 80/20 split with every month in both parts. It flatters a time series.
kind: stratified_monthly
test_fraction: 0.2
