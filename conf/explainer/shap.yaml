# Shapley values: exact for trees and linear models, sampled for the rest.
methods: [shap]
