"""A phase's forward and backward passes as a CUDA graph.

Small networks leave a GPU waiting for Python to launch their kernels. A graph launches all at once.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

# The names of some loss terms, and their values.
Losses = tuple[list[str], Tensor]
# Libraries choose their algorithms and take their memory in these steps, before any capture.
WARM_UP_STEPS = 3


@contextmanager
def on_stream(stream: torch.cuda.Stream) -> Iterator[None]:
    """Autograd ties a weight to the stream that first uses it, and the default cannot capture."""
    usual = torch.cuda.current_stream(stream.device)
    stream.wait_stream(usual)
    try:
        with torch.cuda.stream(stream):
            yield
    finally:
        usual.wait_stream(stream)


class Graph:
    """Records `passes`, which leaves gradients on `parameters`, and repeats it on other images."""

    def __init__(
        self, passes: Callable[[Tensor], Losses], images: Tensor, parameters: Sequence[Tensor]
    ) -> None:
        self._graph, self._images = torch.cuda.CUDAGraph(), images.clone()
        with torch.cuda.graph(self._graph, stream=torch.cuda.current_stream(images.device)):
            self._losses = passes(self._images)
        self._gradients = [(parameter, parameter.grad) for parameter in parameters]

    def __call__(self, images: Tensor) -> Losses:
        self._images.copy_(images)
        self._graph.replay()
        for parameter, gradient in self._gradients:
            parameter.grad = gradient
        return self._losses
