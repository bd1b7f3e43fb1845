"""Every error that leadrope raises. Each message names the thing, the value and the fix."""

from leadrope.passwords import without_passwords


class LeadropeError(Exception):
    """Base of every error that leadrope raises. An address in its message has no password."""

    def __init__(self, *parts: object) -> None:
        super().__init__(*(without_passwords(part) if isinstance(part, str) else part for part in parts))


class UsageError(LeadropeError, ValueError):
    """An argument or setting has a value that cannot work."""


class DefinitionError(UsageError):
    """A tool, type, schema, pattern or grammar cannot be honoured. Raised before any generation."""


class BudgetError(UsageError):
    """The prompt does not fit the window, or no valid output fits the token limit."""


class OutputBudgetError(BudgetError):
    """It is the output that does not fit, so a shorter prompt may not help."""


class ModelError(LeadropeError):
    """A model cannot be found, loaded or run."""


class DownloadError(ModelError):
    """A model could not be downloaded."""


class FormatError(ModelError):
    """A chat template is missing, or cannot render the conversation."""


class OutputError(LeadropeError):
    """The model's output was cut short, or still invalid after its retries."""


class SourceError(LeadropeError):
    """A folder, page or search could not be read."""


class JobError(LeadropeError):
    """A `collect` job cannot start or go on without losing or mixing rows."""
