"""Features in two stages: derive learns nothing; encode and impute is fitted for each fold."""
