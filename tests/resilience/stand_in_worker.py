"""A worker with several lanes and no torch. A job is (name, faults, log); it answers with who ran beside it."""

import os
import pickle
import sys
import threading
from pathlib import Path
from queue import Empty, SimpleQueue

from forecaster.training.pool import Crash, Hardware

LANES = 6


def answer(message):
    sys.stdout.buffer.write(pickle.dumps(message))
    sys.stdout.buffer.flush()


def listen(inbox):
    try:
        while True:
            if isinstance(message := pickle.load(sys.stdin.buffer), tuple):
                inbox.put(message)
    finally:
        os._exit(0)


def gather(inbox):
    """Every job that the pool is willing to hand over at once."""
    batch = [inbox.get()]
    try:
        while True:
            batch.append(inbox.get(timeout=0.3))
    except Empty:
        return batch


def fault(name, faults, log):
    """The next of the job's faults, counted across workers in its log."""
    with Path(log, name).open("a") as file:
        tries = file.tell()
        file.write(".")
    return faults[tries] if tries < len(faults) else None


def main(device):
    if device == "absent":
        os._exit(3)
    inbox = SimpleQueue()
    threading.Thread(target=listen, args=(inbox,), daemon=True).start()
    answer(Hardware("stand-in", LANES, waited=7))
    while batch := gather(inbox):
        for number, job in batch:
            if (kind := fault(*job)) == "die":
                os._exit(9)
            if kind == "memory":
                answer((number, Crash("out of memory", retry=True, memory=True)))
        for number, _ in batch:
            answer((number, [job[0] for _, job in batch]))


if __name__ == "__main__":
    main(sys.argv[1])
