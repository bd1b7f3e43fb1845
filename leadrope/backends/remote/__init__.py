"""Models that run elsewhere: on a server, or behind any function."""
