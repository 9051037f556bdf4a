# An explainable boosting machine's own terms.
methods: [ebm]
