"""Redrawing a face at the photo's own sharpness, from what an edit does to its code."""
