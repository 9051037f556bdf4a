"""Reading tables, downloads and simulators."""
