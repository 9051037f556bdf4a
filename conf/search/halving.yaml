# Search model.grid in rounds, spending more rows and inner folds on fewer candidates.
kind: halving
folds: 5
factor: 4  # one candidate in this many goes on to the next round
