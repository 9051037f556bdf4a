"""The explainers' score card.

`trials` runs beside each fitted model; `agreement` and `summary` read what a run has stored.
"""
