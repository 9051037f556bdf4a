# For experiment=emf: the paper's 50 splits.
repeats: 50
