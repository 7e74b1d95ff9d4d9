"""Produces the tables in the docs.

usage: python scripts/benchmark.py {accuracy,search,speed,latency} ...    (each has its own --help)
"""

import importlib
import sys

NAMES = ("accuracy", "search", "speed", "latency")

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in NAMES:
        sys.exit(__doc__)
    importlib.import_module(f"benchmarks.{sys.argv[1]}").main(sys.argv[2:])
