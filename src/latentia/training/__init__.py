"""The one training loop, and a run's folder."""
