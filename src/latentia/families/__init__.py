"""The kinds of model, a folder each."""
