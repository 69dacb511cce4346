"""Diagnosing a latent space, from a file of codes or from a model and images."""
