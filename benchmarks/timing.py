"""Wall-clock timing for the benchmarks."""

import time
from statistics import median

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


def compare(jobs, rounds=7, warm_up=2):
    """Print each job's median time, and the median of its ratio to the first job's."""
    times, first = take_turns(jobs, warm_up + rounds)[warm_up:], next(iter(jobs))
    for name in jobs:
        ratio = median(each[name] / each[first] for each in times)
        print(f"  {name}: {median(each[name] for each in times):.3f} s, {ratio:.2f}×", flush=True)
