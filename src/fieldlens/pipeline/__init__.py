"""From settings to a run folder, with plain typed arguments: nothing here knows Hydra."""
