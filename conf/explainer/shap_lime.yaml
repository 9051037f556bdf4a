# SHAP and LIME on the same rows, with their agreement.
methods: [shap, lime]
