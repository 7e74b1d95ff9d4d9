"""A search on the whole card, and again while the benchmark holds all but 12 GB of it."""

import tempfile
from pathlib import Path
from typing import Any

import torch
from benchmarks.commands import watch
from benchmarks.tasks import overrides, progress, show

from forecaster.runs.folder import RunFolder

SMALL_CARD = 12e9  # bytes
CASES: dict[str, dict[str, Any]] = {
    "Wind, search=thorough": {"search": "thorough"},
    "Wind, the recipe's BiLSTM at lookback 336": {
        "model": "recipe/gwo",
        "window.lookback": 336,
        "search.population": 24,
        "search.trials": 24,
        "search.epochs": [0.1, 0.2],
    },
}


def measure(data: Path) -> None:
    rows = []
    for name, changes in CASES.items():
        words = overrides("wind", data, device="cuda", **changes)
        for room in (torch.cuda.mem_get_info()[0], SMALL_CARD):
            rows.append(progress({"Command": name, **_run_within(words, room)}))
    show(f"A small card, on {torch.cuda.get_device_name()}", rows)


def _run_within(words: list[str], room: float) -> dict[str, Any]:
    held = torch.empty(max(0, int(torch.cuda.mem_get_info()[0] - room)), dtype=torch.uint8, device="cuda")
    free = torch.cuda.mem_get_info()[0]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        seconds, used = watch(words, folder, lambda _: free - torch.cuda.mem_get_info()[0], every=0.05)
        error = RunFolder(folder).metrics["test"]["mse_scaled"]
    del held
    torch.cuda.empty_cache()
    return {"Free (GB)": free / 1e9, "Used (GB)": used / 1e9, "Seconds": seconds, "MSE": repr(error)}
