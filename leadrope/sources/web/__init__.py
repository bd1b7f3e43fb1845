"""The web: search, and pages fetched politely, within limits, and kept for when there is no network."""
