# No explanations.
methods: []
