"""Holds a model to what it was asked: no action unasked, no value made up, and nothing left undone in silence."""
