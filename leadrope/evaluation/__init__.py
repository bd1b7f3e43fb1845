"""How good a model is, on cases whose right result is known."""
