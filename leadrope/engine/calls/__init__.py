"""Which calls are legal, and running them."""
