# Search model.grid in rounds, spending more inner folds on fewer candidates.
kind: halving
folds: 5
factor: 5  # one candidate in this many goes on to the next round
