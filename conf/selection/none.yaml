# Keep every feature.
kind: none
