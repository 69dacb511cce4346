"""The one way to Hugging Face."""

import huggingface_hub
from huggingface_hub import constants


def hf_hub_download(repository: str, file: str) -> str:
    """The path of a repository's file in the cache. The request carries no telemetry."""
    # The environment variable would come too late in a program that has imported the client.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    # A timeout of many weeks, which people set to mean none, overflows the client's socket.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)
    return huggingface_hub.hf_hub_download(repository, file)
