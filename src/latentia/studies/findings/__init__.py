"""How distances between codes relate to those between images."""
