"""The index, and the search for what bears on a question."""
