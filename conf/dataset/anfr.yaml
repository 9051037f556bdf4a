# Field strength in France: your own CSV exports from ANFR's Cartoradio, as they come.
defaults:
  - override /split@_global_.split: spatial_block
  - _self_

name: anfr
published: anfr/*.csv # below paths.data; or give dataset.path
target: Niveau global
# No other column is used: those of single bands and their sums leak the target, and the addresses
# are people's homes.
features: [Longitude, Latitude, Date de mesure, Mesure réalisée, Type d'environnement]
calendar: [year]
coordinates: [Longitude, Latitude]
time: Date de mesure
date_order: day_first
units: [[Niveau global, V/m]]
quality:
  duplicates: Numéro de mesure # the exports of neighbouring regions overlap
  ranges: [[Niveau global, 0, null]]
