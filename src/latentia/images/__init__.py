"""Reading, writing, labelling, aligning and pasting pictures."""
