# The Bayesian log-distance path-loss model, sampled with NUTS. Needs features=polar.
estimator:
  _target_: fieldlens.models.log_distance.LogDistance
  d0: 1.0  # metres; sets where PL(d₀) is reported, and changes no prediction
  chains: 4
  draws: 1000
  tune: 500
