"""What to optimise, for each kind of model."""
