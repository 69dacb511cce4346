"""A user's own encoder and decoder. No `Family` is registered: it is neither trained nor stored."""
