# A tree model's own importance: what each feature's splits gained in training.
methods: [gain]
