# @package _global_
# A better nowcast of Beijing's PM2.5: one model for all stations, with their recent past and means.
defaults:
  - override /dataset: beijing
  - override /features: nowcast
  - override /model: lgbm

dataset:
  per_group: false
explainer:
  rows: 500
