"""Refinement, training and `evaluate`, beside version 0.1 from this repository's history.

python benchmarks/release.py IMAGES [JOB...]

Each version runs in a process of its own, with huge pages and freed memory kept. They take turns.
"""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import compare

HERE = Path(__file__).parent
RELEASE = "41d2bd9"
# Rounds that are timed, and rounds before them.
ROUNDS = {"refine": (2, 1), "stylegan2": (15, 10), "encoder": (15, 10), "evaluate": (1, 1)}


def started(stack, source, folder, *arguments):
    """A call that takes one turn of a job."""
    settings = {"PYTHONPATH": str(source), "THP_MEM_ALLOC_ENABLE": "1"}
    command = [sys.executable, HERE / "release_jobs.py", folder, *arguments]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
    worker = stack.enter_context(subprocess.Popen(command, env=os.environ | settings, **pipes))

    def turn():
        worker.stdin.write("\n")
        turn.said = next(worker.stdout).strip()

    next(worker.stdout)
    return turn


def main(images, *jobs):
    with TemporaryDirectory() as folder:
        files = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=HERE.parent)
        subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
        for job in jobs or ROUNDS:
            print(job, flush=True)
            with ExitStack() as stack:
                old = started(stack, Path(folder, "src"), folder, job, images)
                turns = {"now": started(stack, HERE.parent / "src", folder, job, images)}
                compare(turns := turns | {"version 0.1": old}, *ROUNDS[job])
                for name, turn in turns.items():
                    if turn.said:
                        print(f"  {name}: {turn.said}")


if __name__ == "__main__":
    main(*sys.argv[1:])
