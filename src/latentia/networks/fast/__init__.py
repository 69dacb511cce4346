"""Faster inference for frozen networks on x86 processors, with the same results to rounding."""
