"""How Gaussian a set of codes is, and how to sample it."""
