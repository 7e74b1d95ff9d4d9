"""Speed beside the best alternatives, in one run. Use an otherwise idle machine."""

from benchmarks import commands, same_goal, same_work
from benchmarks.tasks import parser
from joblib import cpu_count

from forecaster.training.pool import Pool

PARTS = ("work", "goal", "commands")


def main(arguments: list[str]) -> None:
    command = parser(__doc__, {"wind": None})
    command.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = command.parse_args(arguments)
    with Pool(options.device, None, cpu_count()) as pool:
        device = "cpu" if pool.hardware.name == "cpu" else "cuda"
        if "work" in options.parts:
            same_work.measure(options.data, pool)
        for name in options.tasks if "goal" in options.parts else []:
            same_goal.measure(name, options.data, options.seeds, pool)
    if "commands" in options.parts:
        commands.measure(options.data, device)
