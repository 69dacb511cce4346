"""Training and scoring variants of a run over seeds."""
