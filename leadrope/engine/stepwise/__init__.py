"""Our own form of calls: a short thought, sums that code works out, and then a call or the answer."""
