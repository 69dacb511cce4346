"""Settings, checked by pydantic. Nothing here imports torch."""
