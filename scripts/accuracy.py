"""Print the accuracy figures beside their targets, as Markdown tables.

tasks       errors on the five tasks
robustness  adaptation, added words, noise, narrow band and rejection
ablation    the accurate recipe, less one part at a time (not run by default)
"""

from common import argument_parser, print_table, say, verdict
from tasks import Tasks

from recognizer import FrontEnd
from recognizer.features.augment import Augmentation
from recognizer.training.recipe import Recipe

# Clips, how to count errors, and the most errors that each recipe should make.
FIVE = {
    "digits": (300, lambda tasks: tasks.held_out("digits"), {"fast": 2, "accurate": 1}),
    "new speaker": (3000, Tasks.new_speaker, {"fast": 258, "accurate": 122}),
    "three takes": (2820, Tasks.three_takes, {"fast": 95, "accurate": 23}),
    "commands": (757, lambda tasks: tasks.held_out("commands"), {"fast": 54, "accurate": 21}),
    "arabic": (960, lambda tasks: tasks.held_out("arabic"), {"fast": 25, "accurate": 4}),
}
# What is left out: changes to the recipe, and to the front end.
ABLATIONS = {
    "nothing": ({}, {}),
    "the learned stream": ({"network_epochs": 0}, {}),
    "the network's augmentation": ({"augmentation": Augmentation.none()}, {}),
    "impostors": ({"impostor_share": 0}, {}),
    "the Gaussians' augmentation": ({"copies": 0, "extra_copies": 0}, {}),
    "MMI": ({"mmi_passes": 0}, {}),
    "power-law compression": ({}, {"compression": 0}),
    "noise subtraction": ({}, {"noise_subtraction": 0}),
}


def five_tasks(by_recipe):
    rows = []
    for name, (clips, count, targets) in FIVE.items():
        say(name)
        rows.append([f"{name}, of {clips:,}"])
        for recipe, tasks in by_recipe.items():
            errors = count(tasks)
            rows[-1] += [errors, f"{targets[recipe]}, {verdict(errors <= targets[recipe])}"]
    header = [cell for recipe in by_recipe for cell in (f"`{recipe}`", "At most")]
    print_table("Errors", ["Task", *header], rows)


def robustness(recipe, tasks):
    dev, unknown, noise, calibration = tasks.rejection()
    few_rejected, few_accepted = tasks.rejection_with_three_takes()
    own_rise, other_rise = tasks.added()
    figures = [
        ("New speaker's errors after `adapt` on one take a word", tasks.adapted(), 1.5),
        ("The same after `adapt --unlabelled` on 100 clips", tasks.adapted(unlabelled=True), None),
        ("`add` one digit to a speaker's nine: errors over training all ten", own_rise, 2),
        ("`add` one digit to other speakers' nine: rise in the old words' errors", other_rise, 2),
        ("Commands dev with the boiler at 10 dB: rise in errors", tasks.noise_loss(), 4),
        ("Commands dev at 8 kHz: rise in errors", tasks.narrow_band_loss(), 2),
        ("Commands dev rejected", dev, 5),
        ("Other words accepted (`unknown.csv`)", unknown, 25),
        ("Noise accepted (`_silence_/`)", noise, 1),
        ("Expected calibration error on commands dev", calibration, 3),
        ("Five digits from three takes: their other takes rejected", few_rejected, 5),
        ("Five digits from three takes: the other five accepted", few_accepted, 25),
    ]
    rows = [
        (name, f"{100 * share:.2f}", f"{most}, {verdict(100 * share <= most)}" if most else "")
        for name, share, most in figures
    ]
    print_table(f"Robustness of `{recipe}`", ["Measure", "Percent", "At most"], rows)


def ablation(folder, seed):
    rows, names = [], list(FIVE)[1:]
    for part, (recipe, front_end) in ABLATIONS.items():
        say(f"without {part}")
        tasks = Tasks(folder, recipe=Recipe(seed=seed, **recipe), features=FrontEnd(**front_end))
        dev, unknown = tasks.rejection()[:2]
        shares = (f"{100 * share:.1f}" for share in (tasks.noise_loss(), dev, unknown))
        rows.append([part, *(FIVE[name][1](tasks) for name in names), *shares])
    header = ["Without", *names, "Rise in noise, %", "Dev rejected, %", "Other words accepted, %"]
    print_table("Ablation", header, rows)


def main():
    parser = argument_parser(__doc__, ("tasks", "robustness", "ablation"))
    parser.add_argument("--seed", type=int, default=0)
    parser.set_defaults(sections=("tasks", "robustness"))
    args = parser.parse_args()
    by_recipe = {name: Tasks(args.corpora, recipe=name, seed=args.seed) for name in args.recipes}
    if "tasks" in args.sections:
        five_tasks(by_recipe)
    if "robustness" in args.sections:
        robustness(args.recipes[-1], by_recipe[args.recipes[-1]])
    if "ablation" in args.sections:
        ablation(args.corpora, args.seed)


if __name__ == "__main__":
    main()
