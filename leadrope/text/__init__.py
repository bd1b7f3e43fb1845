"""Words, sentences, numbers and dates. Pure."""
