"""Speed beside the best alternatives, in one run. Use an otherwise idle machine."""

import torch
from benchmarks import commands, replay, same_goal, same_work, small_card
from benchmarks.tasks import parser
from benchmarks.team import Team
from joblib import cpu_count

from forecaster.training.pool import Pool

PARTS = ("work", "goal", "replay", "commands", "card")


def main(arguments: list[str]) -> None:
    command = parser(__doc__, {"wind": None})
    command.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = command.parse_args(arguments)
    device = options.device if options.device != "auto" else "cuda" if torch.cuda.is_available() else "cpu"
    with Team(device, cpu_count()) as team:
        if "work" in options.parts:
            with Pool(device, None, cpu_count()) as pool:
                same_work.measure(options.data, pool, team)
        for name in options.tasks if "goal" in options.parts else []:
            same_goal.measure(name, options.data, options.seeds, cpu_count(), team)
    if "replay" in options.parts and device == "cpu":
        replay.measure(options.data)
    if "commands" in options.parts:
        commands.measure(options.data, device)
    if "card" in options.parts and device != "cpu":
        small_card.measure(options.data)
