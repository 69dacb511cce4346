"""The public verbs. The command line and the editor call these alone."""
