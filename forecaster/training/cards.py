"""Sharing a machine's GPUs among the jobs of a sweep: one job on each card."""

import time
from collections.abc import Sequence
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


def claim_card(sweep: Path, cards: Sequence[int]) -> tuple[int, BaseFileLock]:
    """Wait for one of the cards that no other job holds. It is ours while the lock, and this process, live."""
    while True:
        for card in cards:
            lock = FileLock(sweep / f".gpu{card}.lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            return card, lock
        time.sleep(0.2)
