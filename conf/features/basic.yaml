# The data's own columns: categories one-hot, gaps filled from the nearest training rows.
kind: basic
