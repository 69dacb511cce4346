"""What can be learnt from codes."""
