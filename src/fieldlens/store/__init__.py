"""The run folder and the cache: the only code that knows their formats."""
