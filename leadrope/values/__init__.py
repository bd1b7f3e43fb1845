"""Numbers and dates, in the spelling of any locale."""
