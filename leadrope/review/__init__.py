"""A page on which a person checks and corrects a job's rows."""

from leadrope.review.server import application
from leadrope.review.session import Review, reviewing

__all__ = ["Review", "application", "reviewing"]
