# @package _global_
# The path-loss paper's models and kriging, scored on blocks of the map that they have not seen.
defaults:
  - override /dataset: covenant
  - override /split: spatial_block
  - override /explainer: shap

explainer:
  rows: 2000 # every held-out row, so that each method can explain the sub-areas
  optional: [ebm, shap_interactions] # for the models that have them

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: log_distance,ngboost,ebm,ebm2ngb,kriging
