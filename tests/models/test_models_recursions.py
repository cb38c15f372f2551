"""The engine: enumeration, long sequences, both forms of the kernels, and loading."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import printed_by
from evaluation_cases import DEMO
from hmm_cases import every_path, log, marginals, rows
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

import recognizer
from recognizer.errors import ParameterError
from recognizer.models._engine import elementary, jit, lanes
from recognizer.models._engine.graph import Graph
from recognizer.models.recursions import forward_backward, forward_ends, predictions, viterbi


@pytest.fixture(params=[False, True], ids=["uncompiled", "compiled"])
def form(request, monkeypatch):
    monkeypatch.setattr(jit, "worth_compiling", lambda seconds: request.param)


def matrices(shape, states, rng):
    start, transitions, final = rows(rng, states), rows(rng, states, states), rng.random(states)
    if shape == "band":
        transitions = np.triu(np.tril(transitions, 2))
        start[2:], final[:-2] = 0, 0
    elif shape == "scattered":
        transitions *= (rng.random((states, states)) < 0.3) | np.eye(states, dtype=bool)[::-1]
    elif shape == "dense with a dead end":
        transitions[:, 0] = 0
    return start, transitions / transitions.sum(axis=1, keepdims=True), final


def textbook(start, transitions, final, scores):
    """The plain log-domain recursions: return the likelihood, gamma and the best path's score."""
    arcs, scores = log(transitions), scores.astype(float)
    alpha, beta, best = [log(start) + scores[0]], [log(final)], log(start) + scores[0]
    for ahead, behind in zip(scores[1:], scores[:0:-1], strict=True):
        alpha.append(np.logaddexp.reduce(alpha[-1][:, None] + arcs, axis=0) + ahead)
        beta.append(np.logaddexp.reduce(arcs + behind + beta[-1], axis=1))
        best = (best[:, None] + arcs).max(axis=0) + ahead
    total = logsumexp(alpha[-1] + beta[0])
    return total, np.exp(np.add(alpha, beta[::-1]) - total), (best + beta[0]).max()


SHAPES = ["dense", "dense with a dead end", "band", "scattered"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("states", "length"), [(3, 1), (4, 6), (9, 4)])
@pytest.mark.parametrize("spread", [1, 800])  # The second underflows any scaled recursion.
def test_recursions_equal_enumeration(form, shape, states, length, spread):
    rng = np.random.default_rng(states)
    model, columns = matrices(shape, states, rng), rng.integers(7, size=states)
    graph, bounds = Graph.from_matrix(*model, columns), np.arange(4) * length
    scores = rng.normal(0, spread, (3 * length, 7))
    ends, best = forward_ends(graph, scores, bounds), viterbi(graph, scores, bounds)
    posteriors = forward_backward(graph, scores, bounds)
    for i in range(3):
        own = slice(bounds[i], bounds[i + 1])
        paths, logs = every_path(*model, scores[own, columns])
        gamma, xi = marginals(paths, logs, states)
        by_end = [np.logaddexp.reduce(logs[paths[:, -1] == j]) for j in range(states)]
        assert_allclose(ends[i], by_end, rtol=1e-12)
        assert_allclose(posteriors.log_likelihoods[i], logsumexp(logs), rtol=1e-12)
        assert_allclose(posteriors.occupancy[own], gamma, atol=1e-11)
        counts = xi.sum(axis=0)[graph.sources, graph.targets]
        assert_allclose(posteriors.arc_counts[i], counts, atol=1e-11)
        found = logs[(paths == best.states[own]).all(axis=1)][0]
        assert_allclose([best.log_probabilities[i], found], logs.max(), rtol=1e-12)


@pytest.mark.parametrize("shape", ["dense", "band"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ten_thousand_frames_stay_accurate(shape, dtype):
    rng = np.random.default_rng(0)
    model, bounds = matrices(shape, 18, rng), np.array([0, 10_000])
    graph, scores = Graph.from_matrix(*model), rng.normal(-60, 5, (10_000, 18)).astype(dtype)
    total, gamma, best = textbook(*model, scores)
    posteriors = forward_backward(graph, scores, bounds)
    assert_allclose(posteriors.log_likelihoods, total, rtol=1e-12)
    assert_allclose(logsumexp(forward_ends(graph, scores, bounds)), total, rtol=1e-12)
    assert_allclose(viterbi(graph, scores, bounds).log_probabilities, best, rtol=1e-12)
    assert_allclose(posteriors.occupancy, gamma, atol=1e-6)
    assert_allclose(posteriors.arc_counts.sum(), 9_999)
    assert posteriors.occupancy.dtype == dtype
    least = 1e-13 if dtype == np.float32 else 1e-101
    assert posteriors.occupancy[posteriors.occupancy > 0].min() > least


def test_a_union_scores_each_word_exactly_however_far_behind(form):
    rng = np.random.default_rng(1)
    models = [matrices("band", states, rng) for states in (10, 13, 18)]
    firsts = [0, 10, 23, 41]
    scores = rng.normal(-60, 5, (50, 41)).astype(np.float32)
    scores[:, 10:23] -= 500
    graphs = [
        Graph.from_matrix(*model, first + np.arange(len(model[0])))
        for model, first in zip(models, firsts, strict=False)
    ]
    ends = forward_ends(Graph.union(graphs), scores, np.array([0, 50]))[0]
    for model, graph in zip(models, graphs, strict=True):
        total = textbook(*model, scores[:, graph.columns])[0]
        assert_allclose(logsumexp(ends[graph.columns]), total, rtol=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("frame", [0, 3, 7])
def test_impossible_and_empty_sequences_leave_their_neighbours_alone(form, shape, frame):
    rng = np.random.default_rng(2)
    graph = Graph.from_matrix(*matrices(shape, 5, rng))
    scores, bounds = np.tile(rng.normal(size=(8, 5)), (3, 1)), np.array([0, 8, 16, 16, 24])
    scores[8 + frame] = -np.inf
    posteriors, best = forward_backward(graph, scores, bounds), viterbi(graph, scores, bounds)
    for totals in forward_ends(graph, scores, bounds).max(axis=1), posteriors[0], best[0]:
        assert totals[0] == totals[3] > totals[1] == totals[2] == -np.inf
    for frames in posteriors.occupancy, best.states:
        assert not frames[8:16].any()
        assert_array_equal(frames[:8], frames[16:])
    assert not posteriors.arc_counts[1:3].any()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("states", [1, 2, 7, 8, 21])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_both_forms_give_the_same_bits(monkeypatch, shape, states, dtype):
    rng = np.random.default_rng(states)
    graph = Graph.from_matrix(*matrices(shape, states + (shape != "band"), rng))
    spreads = np.repeat([0.01, 3, 800], 20)[:, None]
    scores = rng.normal(0, spreads, (60, len(graph.start))).astype(dtype)
    scores[40:][rng.random(scores[40:].shape) < 0.05] = -np.inf
    whole, bounds, results = scores.round(), np.array([0, 1, 20, 20, 45, 60]), []
    for compiled in False, True:
        monkeypatch.setattr(jit, "worth_compiling", lambda seconds, answer=compiled: answer)
        arrays = [forward_ends(graph, scores, bounds), predictions(graph, scores)]
        arrays += [*viterbi(graph, scores, bounds), *viterbi(graph, whole, bounds)]
        results.append([array.tobytes() for array in arrays])
    assert results[0] == results[1]


@pytest.mark.parametrize("scale", [1e3, 1e9, 1e17, 1e300])
def test_scores_and_arcs_of_any_size_are_summed(form, scale):
    start, transitions = np.array([1, 1e-300, 0]), np.array([[1, 1e-310, 0], [0, 1, 1], [0, 0, 1]])
    scores = -scale * np.random.default_rng(0).random((20, 3))
    alpha = log(start) + scores[0]
    for frame in scores[1:]:
        alpha = np.logaddexp.reduce(alpha[:, None] + log(transitions)) + frame
    ends = forward_ends(Graph.from_matrix(start, transitions), scores, np.array([0, 20]))
    assert_allclose(ends[0], alpha, rtol=1e-13)


def test_indices_that_a_kernel_would_trust_are_refused():
    graph = Graph.from_matrix(np.ones(2) / 2, np.eye(2))
    stray = Graph(
        graph.start, graph.final, graph.sources, graph.targets + 1, graph.weights, graph.columns
    )
    twice = Graph(graph.start, graph.final, *np.zeros((2, 2), int), graph.weights, graph.columns)
    for name, own, columns, bounds in [
        ("emissions", graph, 1, [0, 4]),
        ("bounds", graph, 2, [0, 5]),
        ("bounds", graph, 2, [0, 9, 4]),
        ("graph: arcs", stray, 2, [0, 4]),
        ("graph: two arcs", twice, 2, [0, 4]),
    ]:
        with pytest.raises(ParameterError, match=name):
            forward_backward(own, np.zeros((4, columns)), np.array(bounds))


def test_vector_exp_and_log_are_accurate_to_rounding():
    def apply(_, x, exps, logs):
        for at in range(0, len(x), lanes.WIDTH):
            lanes.store(exps, at, lanes.WIDTH, elementary.exp(lanes.load(x, at, lanes.WIDTH)))
            lanes.store(logs, at, lanes.WIDTH, elementary.log(lanes.load(exps, at, lanes.WIDTH)))

    x = np.r_[-np.inf, -800, 0, np.random.default_rng(0).uniform(-699, 699, 7997)]
    exps, logs = np.empty((2, len(x)))
    jit.kernel(apply)(x, exps, logs)
    assert_allclose(exps, np.exp(x), rtol=2e-14)
    assert_allclose(logs, log(exps), rtol=1e-14)


PRELUDE = """
import os, sys
import numpy as np
from recognizer.models import recursions
from recognizer.models._engine.graph import Graph
word = Graph.from_matrix(np.eye(16)[0], sum(np.eye(16, k=k) for k in range(3)) / 3)
scores = np.random.default_rng(0).normal(size=(50, 16)).astype(np.float32)
bounds = np.array([0, 50])
"""


def run(code, **options):
    return printed_by(PRELUDE + code, timeout=300, **options)


def test_one_clip_loads_no_compiler_and_many_clips_do():
    run("""
words = Graph.union([word] * 40)
first = recursions.forward_ends(words, scores, bounds)
recursions.viterbi(word, scores, bounds)
assert not {"numba", "scipy", "recognizer.models.hmm"} & set(sys.modules)
for _ in range(300):
    last = recursions.forward_ends(words, scores, bounds)
assert "numba" in sys.modules
assert first.tobytes() == last.tobytes()
""")


def test_scores_do_not_depend_on_what_the_process_ran_before():
    code = """
import recognizer
model = recognizer.load("digits")
print(model.recognize(sys.argv[1]), recursions.forward_ends(word, scores, bounds).tolist())
print("numba" in sys.modules)
""".replace("sys.argv[1]", repr(str(next(DEMO.rglob("*.flac")))))
    fresh = run(code).splitlines()
    used = run("recursions.forward_backward(word, scores, bounds)" + code).splitlines()
    assert (fresh.pop(), used.pop()) == ("False", "True")
    assert fresh == used


@pytest.mark.parametrize(("count", "repays"), [(300, False), (30_000, True)])
def test_clips_that_repay_numba_run_compiled_from_the_first(count, repays):
    run(f"""
import recognizer
clips = [{str(next(DEMO.rglob("*.flac")))!r}] * {count}
model = recognizer.load("digits")
next(model.recognize_each(clips, jobs=1))
assert ("numba" in sys.modules) == {repays}
""")


def copy_of_the_package(folder):
    source, copy = Path(recognizer.__file__).parent, folder / "recognizer"
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    return copy


def test_the_cache_serves_a_second_process_but_not_an_upgrade(tmp_path):
    (inlined,) = copy_of_the_package(tmp_path).rglob("elementary.py")
    (tmp_path / "own.py").write_text("""
from recognizer.models._engine import elementary, jit, lanes
@jit.kernel
def apply(_, x):
    lanes.store(x, 0, 8, elementary.exp(lanes.load(x, 0, 8)))
""")
    code = "import own; x = np.full(8, -20.0); own.apply(x); print('positive', x[0] > 0)"
    options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_DEBUG_CACHE": "1"}}
    assert "positive True" in run(code, **options)
    assert "data loaded" in run(code, **options)
    inlined.write_text(inlined.read_text().replace("-700.0", "-7.0"))
    assert "positive False" in run(code, **options)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_a_thread_compiles_can_compile():
    run("""
import signal, threading
from numba.extending import overload
from recognizer.models._engine import jit
compiling = threading.Event()
def slow(): ...
@overload(slow)
def _():
    compiling.set()
    threading.Event().wait(0.5)
    return lambda: 1
first, second = jit.kernel(lambda _: slow()), jit.kernel(lambda _: 2)
threading.Thread(target=first).start()
assert compiling.wait(60)
if not os.fork():
    signal.alarm(30)
    os._exit(first() + second() != 3)
assert os.wait()[1] == 0
""")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_kernels_run_with_nowhere_to_cache_from_threads_and_after_a_fork(tmp_path):
    blocker = copy_of_the_package(tmp_path) / "models" / "_engine" / "__pycache__"
    blocker.touch()  # Permissions would not stop root, but a file in the folder's place does.
    env = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA")}
    env |= {"HOME": str(blocker), "XDG_CACHE_HOME": str(blocker)}
    code = """
from concurrent.futures import ThreadPoolExecutor
assert os.path.realpath(recursions.__file__).startswith(os.getcwd())
train = lambda _: recursions.forward_backward(word, scores, bounds).occupancy.tobytes()
with ThreadPoolExecutor(4) as pool:
    (bits,) = set(pool.map(train, range(16)))
if not os.fork():
    os._exit(train(0) != bits or not recursions.viterbi(word, scores, bounds).states.any())
assert os.wait()[1] == 0
"""
    run(code, cwd=tmp_path, env=env)
    assert not list(tmp_path.rglob("*.nbi"))
