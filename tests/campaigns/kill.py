"""Kill every kind of training at random moments, and require the weights of an unbroken run.

PYTHONPATH=tests python tests/campaigns/kill.py KILLS_OF_EACH_KIND [KIND…]

Each attempt is a fork, which saves importing torch again.
"""

import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import torch
from support import run
from tiny_runs import KINDS, arguments, lay_out, weights

STEPS = 12


def attempt(command, seconds=None, write=None):
    """Whether the command was killed: after so many seconds, or halfway through that write."""
    if pid := os.fork():
        deadline = time.monotonic() + (seconds or 600)
        while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
            if time.monotonic() > deadline:
                os.kill(pid, signal.SIGKILL)
            time.sleep(0.002)
        assert ended[1] in (0, signal.SIGKILL), command
        return ended[1] != 0
    sync, writes = os.fsync, iter(range(10**6))

    def torn(descriptor):
        if next(writes) == write:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)
        sync(descriptor)

    os.fsync = torn
    try:
        run(*command)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def main(kills, kinds):
    torch.set_num_threads(1)
    rng, done = random.Random(0), Counter()
    with tempfile.TemporaryDirectory() as name:
        lay_out(folder := Path(name))
        for kind in kinds:
            run(*arguments(kind, folder, f"{kind} whole", STEPS))
            command = [*arguments(kind, folder, kind, STEPS), "--save-every", 2]
            start = time.monotonic()
            assert not attempt([*arguments(kind, folder, f"{kind} timed", 2)])
            first_save = time.monotonic() - start
            for number in range(kills):
                if number % 2:
                    done["at a random time"] += attempt(
                        command, seconds=rng.uniform(0.3, 2) * first_save
                    )
                else:
                    done["within a save"] += attempt(command, write=rng.randrange(8))
            assert not attempt(command)
            assert weights(folder / kind) == weights(folder / f"{kind} whole"), kind
            assert not list((folder / kind).rglob("*.partial")), kind
    print(json.dumps(done))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:] or KINDS)
