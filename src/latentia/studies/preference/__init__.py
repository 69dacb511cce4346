"""Studies in which people vote between two sets of pictures."""
