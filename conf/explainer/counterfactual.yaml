# The smallest change that brings a high prediction below a threshold.
methods: [counterfactual]
counterfactual:
  threshold: null
  changeable: null
