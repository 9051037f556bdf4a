# For experiment=emf_anfr: blocks the size of a town.
size: 5000
