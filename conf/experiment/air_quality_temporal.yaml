# @package _global_
# The air-quality paper: train before 2017 and test on 2017.
defaults:
  - override /dataset: beijing
  - override /split: temporal
  - override /explainer: shap_lime
  - override /selection: shap95

selection:
  rows: 30000 # every training row of a station
explainer:
  optional: [gain] # for the models that have it
report:
  dependence: [PM10, CO, O3]
