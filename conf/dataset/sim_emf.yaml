# Simulated field strength at 4,598 places in towns, with seven settlement features of known effect.
defaults:
  - override /split@_global_.split: spatial_block
  - _self_

name: sim_emf
simulator: emf
simulation:
  rows: 19322
target: field_strength
features: [Built_S, Built_H, Built_V, Built_C_MSZ, Built_C_FUN, POP, SMOD]
coordinates: [longitude, latitude]
units:
  - [field_strength, V/m]
  - [Built_S, m²]
  - [Built_H, m]
  - [Built_V, m³]
  - [POP, people]
