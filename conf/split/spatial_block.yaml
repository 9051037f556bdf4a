# Hold out whole squares of the map.
kind: spatial_block
folds: 5
size: null # metres; null: the largest round size that gives ten blocks for each fold
buffer: 0 # metres around the test rows from which no training row is taken
