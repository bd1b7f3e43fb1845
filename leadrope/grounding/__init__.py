"""Whether passages support a statement. It knows no agent, and is handed a function that asks the model."""

from leadrope.grounding.statement import Statement, Support, Verifier
from leadrope.grounding.verifier import verify

__all__ = ["Statement", "Support", "Verifier", "verify"]
