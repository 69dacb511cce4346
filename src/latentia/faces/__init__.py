"""Finding, aligning, parsing and repainting the faces in a photo."""
