# No search: fit the model with the parameters in its file.
kind: none
