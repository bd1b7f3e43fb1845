"""The files that a job makes from its journal."""
