# A local linear surrogate for each row.
methods: [lime]
