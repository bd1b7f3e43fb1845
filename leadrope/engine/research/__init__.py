"""Questions that take more than one search."""
