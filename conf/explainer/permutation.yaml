# The rise in held-out error when a feature is shuffled.
methods: [permutation]
