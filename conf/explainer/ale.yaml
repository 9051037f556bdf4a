# Accumulated local effects, which stay sound when features are correlated.
methods: [ale]
