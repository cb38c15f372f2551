"""Time the recognizer beside its peers, and print Markdown tables.

  peers     WAV files to model and to words: CPU time of whole processes, with one job
  encoders  beside openWakeWord's embedding, and Whisper in PyTorch (see onnx_models.py, peers/)
  startup   new processes, from a wheel that is built and installed for the purpose
  commands  every command, on an input and on one ten times as large
  cores     two cores against one, beside what two independent processes gain
  kernel    the emission kernel against this machine's float32 matrix product

Run it on a quiet machine, with the dev extra installed. For Kaldi:
  micromamba create -y -p DIR -c conda-forge 'kaldi=*=cpu*', then pass --kaldi DIR/bin
"""

import multiprocessing
import os
import pickle
import shutil
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from statistics import mean

import numpy as np
from benchmark_commands import commands
from benchmark_encoders import encoders
from benchmark_tasks import Hmmlearn, Kaldi, Task, at_most_per_word, spread
from common import (
    TESTS,
    argument_parser,
    command,
    interleaved,
    positive,
    print_machine,
    print_table,
    run,
    say,
    timed,
    warm_up,
    write_manifest,
)

from recognizer.parallel import one_blas_thread

SCRIPTS = Path(__file__).resolve().parent
KALDI = {"fast": "ml", "accurate": "best"}  # The peer's recipe for each of ours.
HMMLEARN_CLIPS, CORES_CLIPS = 120, 3000
SEEDS = 0, 1, 2
KERNEL_FRAMES, SQUARE = 2048, 1536
HMMLEARN_ONE_FILE = """
import pickle, sys
from peers import hmmlearn_peer as peer
with open(sys.argv[1], "rb") as file:
    print(peer.recognize(pickle.load(file), peer.features(sys.argv[2], peer.Recipe())))
"""


def best_words(model, paths, jobs=1):
    return [result.best for result in model.recognize_many(paths, jobs=jobs)]


def against_kaldi(task, recipe, args):
    """Yield the work, and its mean CPU time as our process, in a warmed one, and in Kaldi's."""
    kaldi, file = Kaldi(task, KALDI[recipe]), task.folder / f"{recipe}.model"
    train = partial(command, "train", task.train_manifest, "-o", file, "--recipe", recipe)
    whole = mean(timed(partial(train, "--jobs", "1", "--seed", s))[0].cpu for s in map(str, SEEDS))
    warmed, model = timed(partial(task.fit, recipe), args.seconds)
    yield "training", whole, warmed.cpu, timed(kaldi.train)[0].cpu

    recognize = partial(command, "recognize", file, *task.paths, "--jobs", "1")
    whole, theirs = (each.cpu for each in interleaved([recognize, kaldi.recognize], 3))
    warmed = timed(partial(best_words, model, task.paths), args.seconds)[0]
    yield f"recognizing {len(task.paths):,} files", whole, warmed.cpu, theirs


def against_hmmlearn(task, args):
    peer, paths = Hmmlearn(task.train), spread(task.paths, HMMLEARN_CLIPS)
    peer.recognize(paths[:1])
    ours = timed(partial(best_words, task.model("fast"), paths), args.seconds)[0].cpu
    theirs = timed(partial(peer.recognize, paths))[0].cpu
    return task.name, f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.0f}x"


def peers(args, task_named, work):
    rows = []
    for recipe in args.recipes:
        for task in map(task_named, args.tasks):
            say(f"peers: {recipe}, {task.name}")
            for what, whole, warmed, theirs in against_kaldi(task, recipe, args):
                times = f"{whole:.2f}", f"{theirs:.2f}", f"{theirs / whole:.1f}x", f"{warmed:.2f}"
                rows.append([f"`{recipe}`, {what}", task.name, *times])
    header = "Work", "Task", "Ours, s", "Kaldi, s", "Ratio", "Ours in a warmed process, s"
    print_table("CPU time of whole processes, one job", header, rows)
    rows = [against_hmmlearn(task_named(name), args) for name in args.tasks if name != "digits"]
    title = f"`fast` recognizing {HMMLEARN_CLIPS} files, both warmed"
    print_table(title, ("Task", "Ours, s", "hmmlearn, s", "Ratio"), rows)


def install(work):
    """Build a wheel, and install it in a new environment. hmmlearn goes there too, to be fair."""
    run(sys.executable, "-m", "build", "--outdir", work / "dist", SCRIPTS.parent)
    run(sys.executable, "-m", "venv", work / "venv")
    run(work / "venv/bin/pip", "install", *(work / "dist").glob("*.whl"), "hmmlearn", "librosa")
    return work / "venv/bin"


def startup(args, task_named, work):
    say("startup: building and installing")
    task = task_named("commands")
    folder, clip = install(work), task.paths[0]
    python, program = (partial(run, folder / name, cwd=work) for name in ("python", "recognizer"))
    model = os.path.abspath(args.model) if os.path.exists(args.model) else args.model
    recognize = partial(program, "recognize", model, clip)
    first = timed(recognize)[0].wall
    importing = partial(python, "-c", "import numpy, soundfile")
    later, floor = (each.wall for each in interleaved([recognize, importing], 9))
    rows = []
    for which, ours in ("the first run after install", first), ("later runs", later):
        ratio, name = ours / floor, f"`recognizer recognize`, one file, {which}"
        times = f"{ours:.3f}", "`import numpy, soundfile`", f"{floor:.3f}", f"{ratio:.2f}x"
        rows.append([name, *times])

    thirty, models = at_most_per_word(task.train, 3), work / "hmmlearn.pickle"
    models.write_bytes(pickle.dumps(Hmmlearn(thirty).models))
    train = partial(program, "train", write_manifest(work / "thirty.csv", thirty), "-o", "model")
    works = [
        partial(python, "-c", HMMLEARN_ONE_FILE, models, clip, cwd=SCRIPTS),
        *(partial(train, "--recipe", recipe) for recipe in args.recipes),
    ]
    interleaved(works, 1)  # The first runs fill numba's caches, librosa's among them.
    theirs, *each = (seconds.wall for seconds in interleaved(works, 3))
    for recipe, ours in zip(args.recipes, each, strict=True):
        name = f"`recognizer train`, `{recipe}`, {len(thirty)} takes, not the first run"
        times = f"{ours:.2f}", "hmmlearn, one file", f"{theirs:.2f}", f"{ours / theirs:.2f}x"
        rows.append([name, *times])
    header = "Work", "Ours, s", "Against", "That, s", "Ratio"
    print_table("New processes, wall time", header, rows)


def side_by_side(work, least, rehearse):
    """Return the mean wall time of ``work`` in two forks of this warmed process at once."""
    context = multiprocessing.get_context("fork")
    barrier, times = context.Barrier(2), context.SimpleQueue()

    def child():
        if rehearse:  # A fork's first run copies pages, which would lower the gain of short work.
            work()
        barrier.wait()
        times.put(timed(work, least)[0].wall)

    children = [context.Process(target=child) for _ in range(2)]
    for process in children:
        process.start()
    for process in children:
        process.join()
    if any(process.exitcode for process in children):
        sys.exit("error: a forked run failed")
    return mean(times.get() for _ in children)


def cores(args, task_named, work):
    task, rows = task_named(args.cores_task), []
    paths = np.resize(task.paths, CORES_CLIPS).tolist()
    for recipe in args.recipes:
        say(f"cores: {recipe}")
        works = {
            "training": partial(task.fit, recipe),
            f"recognizing {len(paths):,} files": partial(best_words, task.model(recipe), paths),
        }
        for what, job in works.items():
            one, two = (timed(partial(job, jobs), args.seconds)[0].wall for jobs in (1, 2))
            together = side_by_side(partial(job, 1), args.seconds, rehearse=one < 3)
            gain, apart = one / two, 2 * one / together
            ratios = (f"{ratio:.2f}x" for ratio in (gain, apart))
            name = f"`{recipe}`, {what}"
            rows.append([name, f"{one:.2f}", f"{two:.2f}", *ratios])
    header = "Work", "One job, s", "Two jobs, s", "Gain", "Two processes' gain"
    print_table(f"Two cores against one: {task.name}, wall time", header, rows)


def kernel(args, task_named, work):
    rng, rows = np.random.default_rng(0), []

    def rate(operations, work):
        with one_blas_thread():
            seconds = min(timed(work, args.seconds / 15)[0].cpu for _ in range(3))
        return operations / seconds / 1e9

    def product_rate(rows, inner, columns):
        a, b = rng.random((rows, inner), np.float32), rng.random((columns, inner), np.float32).T
        return rate(2 * rows * inner * columns, partial(np.matmul, a, b, out=a @ b))

    for recipe in args.recipes:
        for task in map(task_named, args.tasks):
            acoustics = task.model(recipe).acoustics
            for stream, table in acoustics.word_emissions.parts.items():
                used = table.weights > 0
                drawn = rng.integers(used.sum(), size=KERNEL_FRAMES)
                frames = rng.normal(table.means[used][drawn], np.sqrt(table.variances[used][drawn]))
                width = table._products.width  # Half as large where all variances are alike.
                ours = rate(
                    2 * len(frames) * width * used.sum(), partial(table.score, frames.astype("f"))
                )
                bare = product_rate(used.sum(), width, KERNEL_FRAMES)
                peak, shape = product_rate(*[SQUARE] * 3), f"{used.sum():,} x {frames.shape[1]}"
                rates = *(f"{value:.1f}" for value in (ours, bare, peak)), f"{ours / peak:.0%}"
                rows.append([f"`{recipe}`, {stream}", task.name, shape, *rates])
    header = "Stream", "Task", "Gaussians x dimensions", "Kernel", "A product of its shape"
    title = "The emission kernel, float32 GFLOP/s on one core, the best of three"
    print_table(title, [*header, "A large square product", "Kernel / square"], rows)


def main():
    sections = {
        section.__name__: section for section in (peers, encoders, startup, commands, cores, kernel)
    }
    parser = argument_parser(__doc__, list(sections))
    add = parser.add_argument
    add("--tasks", nargs="+", choices=list(TESTS), default=list(TESTS), help="for peers and kernel")
    add("--cores-task", choices=list(TESTS), default="commands")
    add("--model", default="commands", help="a shipped model or a file, for startup")
    add("--kaldi", metavar="DIR", help="Kaldi's programs, if they are not on PATH")
    add("--seconds", type=float, default=1.5, help="repeat shorter work of ours for this long")
    add("--takes", type=positive, metavar="N", help="only N takes a word, to try the script")
    args = parser.parse_args()
    if args.kaldi:
        os.environ["PATH"] += os.pathsep + os.path.abspath(args.kaldi)
    if "peers" in args.sections and not shutil.which("gmm-est"):
        parser.error("Kaldi's programs are not on PATH; give --kaldi DIR")

    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        task_named = cache(lambda name: Task(args.corpora, name, work, args.takes))
        for recipe in args.recipes:
            warm_up(recipe)
        for name in args.sections:
            seconds, _ = timed(partial(sections[name], args, task_named, work))
            say(f"{name} took {seconds.wall:.0f} s")


if __name__ == "__main__":
    main()
