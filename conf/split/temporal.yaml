# Train on the past and test on what follows.
kind: temporal
test_from: ${oc.select:dataset.test_from,null} # a date; null: the last 20% of the rows
test_fraction: null # if set, this final share of the rows instead
