"""The one model interface, the estimators that no library has, search and intervals."""
