# @package _global_
# For experiment=emf_anfr: the EMF paper's best kNN as an interpolator, on position alone.
defaults:
  - emf_knn

dataset:
  features: [Longitude, Latitude]
