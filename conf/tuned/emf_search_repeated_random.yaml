# For experiment=emf_search: each repeat is a whole search, on search.folds inner folds.
repeats: 1
