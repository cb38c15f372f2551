"""Print the accuracy figures as Markdown tables: means over seeds, with their ranges.

tasks       errors on the five tasks
robustness  adaptation, added words, noise, narrow band and rejection
ablation    the recipes, changed one part at a time (not run by default)
"""

import numpy as np
from common import argument_parser, print_table, say
from tasks import Tasks

from recognizer import FrontEnd
from recognizer.features.augment import Augmentation
from recognizer.training.recipe import Recipe

FIVE = {
    "digits, of 300": lambda tasks: tasks.held_out("digits"),
    "new speaker, of 3,000": Tasks.new_speaker,
    "three takes, of 2,820": Tasks.three_takes,
    "commands, of 757": lambda tasks: tasks.held_out("commands"),
    "arabic, of 960": lambda tasks: tasks.held_out("arabic"),
}
ROBUSTNESS = [
    "New speaker's errors after `adapt` on one take a word",
    "The same after `adapt --unlabelled` on 100 clips",
    "`add` one digit to a speaker's nine: errors over training all ten",
    "`add` one digit to other speakers' nine: rise in the old words' errors",
    "Commands dev with the boiler at 10 dB: rise in errors",
    "Commands dev at 8 kHz: rise in errors",
    "Commands dev rejected",
    "Other words accepted (`unknown.csv`)",
    "Noise accepted (`_silence_/`)",
    "Expected calibration error on commands dev",
    "Five digits from three takes: their other takes rejected",
    "Five digits from three takes: the other five accepted",
]
# The recipe, its changes, and those of the front end.
ABLATIONS = {
    "`accurate`": ("accurate", {}, {}),
    "without MMI": ("accurate", {"mmi": False}, {}),
    "without the learned stream": ("accurate", {"network_epochs": 0}, {}),
    "without the network's augmentation": ("accurate", {"augmentation": Augmentation.none()}, {}),
    "without impostors": ("accurate", {"impostor_share": 0}, {}),
    "without the Gaussians' augmentation": ("accurate", {"copies": 0, "extra_copies": 0}, {}),
    "without power-law compression": ("accurate", {}, {"compression": 0}),
    "without noise subtraction": ("accurate", {}, {"noise_subtraction": 0}),
    "`fast`": ("fast", {}, {}),
    "`fast` with MMI": ("fast", {"mmi": True}, {}),
}


def cells(by_seed, digits, ranges=True):
    """Turn each seed's figures into one cell for each figure."""
    return [
        f"{np.mean(own):.{digits or 1}f}"
        + f" ({min(own):.{digits}f} to {max(own):.{digits}f})" * ranges
        for own in zip(*by_seed, strict=True)
    ]


def errors(tasks):
    return [count(tasks) for count in FIVE.values()]


def robustness(tasks):
    adapted = tasks.adapted(), tasks.adapted(unlabelled=True), *tasks.added()
    changed = tasks.noise_loss(), tasks.narrow_band_loss()
    shares = *adapted, *changed, *tasks.rejection(), *tasks.rejection_with_three_takes()
    return [100 * share for share in shares]


def ablated(folder, seed, recipe, changes, front_end):
    recipe = Recipe.named(recipe, seed=seed, **changes)
    tasks = Tasks(folder, recipe=recipe, features=FrontEnd(**front_end))
    counts = [count(tasks) for count in list(FIVE.values())[1:]]
    return counts + [100 * share for share in (tasks.noise_loss(), *tasks.rejection()[:2])]


def main():
    parser = argument_parser(__doc__, ("tasks", "robustness", "ablation"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--rows", type=int, nargs="+", help="only these rows of the ablation")
    parser.set_defaults(sections=("tasks", "robustness"))
    args = parser.parse_args()
    runs = {r: [Tasks(args.corpora, recipe=r, seed=s) for s in args.seeds] for r in args.recipes}
    if "tasks" in args.sections:
        columns = [cells(map(errors, own), 0) for own in runs.values()]
        header = ["Task", *(f"`{recipe}`" for recipe in runs)]
        print_table("Errors", header, zip(FIVE, *columns, strict=True))
    if "robustness" in args.sections:
        column = cells(map(robustness, runs[recipe := args.recipes[-1]]), 2)
        rows = zip(ROBUSTNESS, column, strict=True)
        print_table(f"Robustness of `{recipe}`", ["Measure", "Percent"], rows)
    if "ablation" in args.sections:
        rows = []
        for number, (name, how) in enumerate(ABLATIONS.items()):
            if not args.rows or number in args.rows:
                by_seed = [ablated(args.corpora, seed, *how) for seed in args.seeds]
                say(f"{name}: {np.round(by_seed, 1).tolist()}")
                rows.append([name, *cells(by_seed, 0, ranges=False)])
        shares = "Rise in noise, %", "Dev rejected, %", "Other words accepted, %"
        print_table("Ablation", ["", *(n.partition(",")[0] for n in list(FIVE)[1:]), *shares], rows)


if __name__ == "__main__":
    main()
