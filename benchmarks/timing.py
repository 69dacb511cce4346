"""Wall-clock timing for the benchmarks."""

import time

import torch


def seconds(work):
    start = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def take_turns(jobs, rounds):
    """Each round's time for each job. Taking turns spreads a drift in speed over all alike."""
    return [{name: seconds(work) for name, work in jobs.items()} for _ in range(rounds)]
