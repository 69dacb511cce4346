"""Tables of labels and codes."""
