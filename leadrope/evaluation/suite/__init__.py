"""The cases that `leadrope eval` runs when it is given none. A model wrote them, and everything in them is made up."""
