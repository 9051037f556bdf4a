"""From overrides and YAML files to checked settings: the only package that knows Hydra."""
