# Also refit on the features that hold 95% of the SHAP importance on training rows.
kind: shap
share: 0.95
curve: false # true: also the score against the number of features and of sensors
