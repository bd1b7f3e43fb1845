"""From a page's facts to a record: which of them bear on each field, and which is its value."""
