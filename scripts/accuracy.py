"""Print the accuracy figures as Markdown tables: means over seeds, with their ranges.

tasks       errors on the five tasks
few         the few-takes tasks
mishaps     other middles, breaks, clicks, clipping and `_unknown_`
robustness  adaptation, added words, noise, narrow band and rejection
peers       two pretrained embeddings (not run by default; see peers/embedding_peers.py)
ablation    the recipes, changed one part at a time (not run by default)
"""

from functools import partial
from operator import attrgetter

import numpy as np
from common import argument_parser, print_table, say
from few_takes import FewTakes
from peers.embedding_peers import CLASSIFIERS, EMBEDDINGS, Peer
from tasks import Tasks
from whisper_cache import remember_whisper

from recognizer.training.recipe import Recipe

ERROR_TASKS = {
    "digits, of 300": lambda tasks: tasks.held_out("digits"),
    "new speaker, of 3,000": Tasks.new_speaker,
    "three takes, of 2,820": Tasks.three_takes,
    "commands, of 757": lambda tasks: tasks.held_out("commands"),
    "arabic, of 960": lambda tasks: tasks.held_out("arabic"),
}
# A task, and what to read off its result.
FEW_TAKES_TASKS = {
    "one take": (FewTakes.one_take, "errors", "heard"),
    "one voice, digits": (FewTakes.one_voice_digits, "errors", "heard"),
    "one voice, arabic": (FewTakes.one_voice_arabic, "errors", "heard"),
    "five shots": (FewTakes.five_shots, "errors", "right, with 5% of other words accepted"),
    "own words": (FewTakes.own_words, "heard", "accepted"),
    "part phrases": (FewTakes.part_phrases, "heard", "accepted", "accepted, with 95% heard"),
    "one word, 5 takes": (partial(FewTakes.one_word, count=5), "heard", "accepted"),
    "one word, 50 takes": (partial(FewTakes.one_word, count=50), "heard", "accepted"),
    "commands": (FewTakes.many_takes, "heard", "accepted", "accepted, with 95% heard"),
}
MISHAPS = {
    "a phrase, and with another middle": (FewTakes.other_middle, "heard", "accepted"),
    "a break of 0.6 s": (FewTakes.with_breaks, "heard"),
    "clean; key clicks; clipped by 20 dB": (FewTakes.mishandled, "heard"),
    "before; after one `_unknown_` take": (FewTakes.taught_unknown, "heard", "accepted"),
}
READINGS = {
    "right, with 5% of other words accepted": lambda tally: tally.right_at(0.05),
    "accepted, with 95% heard": lambda tally: tally.accepted_at(0.95),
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
# The recipe, and its changes.
ABLATIONS = {
    "`accurate`": ("accurate", {}),
    "without the encoder": ("accurate", {"encoder": "none"}),
    "with the learned stream too": ("accurate", {"network_epochs": 8}),
    "without the encoder and MMI": ("accurate", {"encoder": "none", "mmi": False}),
    "`fast`": ("fast", {}),
    "`fast` with MMI": ("fast", {"mmi": True}),
}


def cells(by_seed, digits, ranges=True):
    """Turn each seed's figures into one cell for each figure."""
    return [
        f"{np.mean(own):.{digits or 1}f}"
        + f" ({min(own):.{digits}f} to {max(own):.{digits}f})" * ranges
        for own in zip(*by_seed, strict=True)
    ]


def figures(tasks, table):
    """Return percentages by name. A list of tallies is averaged, and a tuple is set out."""
    found = {}
    for name, (task, *readings) in table.items():
        result = task(tasks)
        for at, own in enumerate(result if isinstance(result, tuple) else [result]):
            for reading in readings:
                read = READINGS.get(reading, attrgetter(reading))
                shares = list(map(read, own if isinstance(own, list) else [own]))
                found[f"{name.split('; ')[at]}: {reading}"] = 100 * np.mean(shares)
    say(str({name: round(float(value), 1) for name, value in found.items()}))
    return found


def peer_figures(folder, name):
    """Return the peer's best figure on each task, over its classifiers."""
    table = {
        key: tuple(p for p in FEW_TAKES_TASKS[key] if p != "heard")
        for key in list(FEW_TAKES_TASKS)[:4]
    }
    runs = []
    for classifier in CLASSIFIERS:
        tasks = FewTakes(folder)
        tasks.train = partial(Peer, name, classifier)
        counts = {
            key: ERROR_TASKS[key](tasks) for key in ("new speaker, of 3,000", "commands, of 757")
        }
        runs.append(figures(tasks, table) | counts)
    return {key: (max if "right" in key else min)(run[key] for run in runs) for key in runs[0]}


def robustness(tasks):
    adapted = tasks.adapted(), tasks.adapted(unlabelled=True), *tasks.added()
    changed = tasks.noise_loss(), tasks.narrow_band_loss()
    shares = *adapted, *changed, *tasks.rejection(), *tasks.rejection_with_three_takes()
    return [100 * share for share in shares]


def ablated(folder, seed, jobs, recipe, changes):
    recipe = Recipe.named(recipe, seed=seed, **changes)
    tasks = Tasks(folder, recipe=recipe, jobs=jobs)
    counts = [count(tasks) for count in list(ERROR_TASKS.values())[1:]]
    return counts + [100 * share for share in (tasks.noise_loss(), *tasks.rejection()[:2])]


def chosen(table, rows):
    return {name: own for at, (name, own) in enumerate(table.items()) if not rows or at in rows}


def main():
    parser = argument_parser(
        __doc__, ("tasks", "few", "mishaps", "robustness", "peers", "ablation")
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--encoder", help="as for train")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--rows", type=int, nargs="+", help="only these tasks or ablations")
    parser.set_defaults(sections=("tasks", "few", "mishaps", "robustness"))
    args = parser.parse_args()
    remember_whisper()
    make = partial(FewTakes, args.corpora, encoder=args.encoder, jobs=args.jobs)
    runs = {recipe: [make(recipe=recipe, seed=s) for s in args.seeds] for recipe in args.recipes}
    header = ["Task", *(f"`{recipe}`" for recipe in runs)]
    for section, table in ("few", FEW_TAKES_TASKS), ("mishaps", MISHAPS):
        if section in args.sections:
            found = [[figures(t, chosen(table, args.rows)) for t in own] for own in runs.values()]
            columns = [cells([run.values() for run in own], 1) for own in found]
            print_table("Percent", header, zip(found[0][0], *columns, strict=True))
    if "tasks" in args.sections:
        five = chosen(ERROR_TASKS, args.rows)
        counts = ([[count(t) for count in five.values()] for t in own] for own in runs.values())
        print_table("Errors", header, zip(five, *(cells(own, 0) for own in counts), strict=True))
    if "peers" in args.sections:
        found = [peer_figures(args.corpora, name) for name in EMBEDDINGS]
        rows = [[key, *(f"{own[key]:.1f}" for own in found)] for key in found[0]]
        print_table("Peers", ["Task", *EMBEDDINGS], rows)
    if "robustness" in args.sections:
        column = cells(map(robustness, runs[recipe := args.recipes[-1]]), 2)
        rows = zip(ROBUSTNESS, column, strict=True)
        print_table(f"Robustness of `{recipe}`", ["Measure", "Percent"], rows)
    if "ablation" in args.sections:
        rows = []
        for name, how in chosen(ABLATIONS, args.rows).items():
            by_seed = [ablated(args.corpora, seed, args.jobs, *how) for seed in args.seeds]
            say(f"{name}: {np.round(by_seed, 1).tolist()}")
            rows.append([name, *cells(by_seed, 0, ranges=False)])
        shares = "Rise in noise, %", "Dev rejected, %", "Other words accepted, %"
        print_table(
            "Ablation", ["", *(n.partition(",")[0] for n in list(ERROR_TASKS)[1:]), *shares], rows
        )


if __name__ == "__main__":
    main()
