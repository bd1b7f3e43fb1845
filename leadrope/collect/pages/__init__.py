"""A page as labelled facts. Knows no schema and no model."""
