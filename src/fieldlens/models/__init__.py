"""The estimators that no library has.

Their parameters are the fields of a dataclass. With `eq=False, repr=False`, they stay hashable and
print as scikit-learn's own do.
"""
