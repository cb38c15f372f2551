"""Draw an explanation."""

import io
import os
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from recognizer.diagnostics.explanation import Explanation
from recognizer.diagnostics.fonts import Fonts
from recognizer.errors import ParameterError
from recognizer.outputs import PLOT, write_output

FORMATS = ("png", "svg", "pdf")
CANDIDATES = 10
RANGE_DB = 60
BEST, RIVAL, REST = "#2f78c4", "#dd5a24", "#aab2bd"


def format_of(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()[1:]) not in FORMATS:
        raise ParameterError(f"{path}: a plot's name must end in .png, .svg or .pdf")
    return suffix


def _spectrogram(axes: Axes, shown: Explanation) -> None:
    level = 10 * np.log10(shown.power.T + 1e-30)
    top, bands = max(level.max(), -100), len(shown.hz)
    edges = shown.seconds, np.arange(bands + 1) - 0.5
    axes.pcolormesh(*edges, level, cmap="magma", vmin=top - RANGE_DB, vmax=top, rasterized=True)
    ticks = np.linspace(0, bands - 1, 5).round().astype(int)
    axes.set_yticks(ticks, [f"{hz:.0f}" for hz in shown.hz[ticks]])
    axes.set_ylabel("Hz")
    for change in np.flatnonzero(np.diff(shown.path)):
        axes.axvline(shown.seconds[change + 1], color="white", linewidth=0.6, alpha=0.6)
    lines = ", cut where the best path changes state" if len(shown.path) else ""
    axes.set_title(f"Mel spectrogram{lines}", loc="left")


def _states(axes: Axes, shown: Explanation, word: str) -> None:
    last = shown.posteriors.shape[1] - 1
    edges = shown.seconds, np.arange(last + 2) - 0.5
    axes.pcolormesh(*edges, shown.posteriors.T, cmap="Blues", vmin=0, vmax=1.3, rasterized=True)
    axes.stairs(shown.path, shown.seconds, baseline=None, color=RIVAL, linewidth=1.5)
    step = -(-last // 8)
    inner = range(step, last - step + 1, step)
    axes.set_yticks([0, *inner, last], ["silence", *(str(node - 1) for node in inner), "silence"])
    axes.set_ylabel("state")
    axes.set_title(f"State posteriors and Viterbi path of {word}", loc="left")


def _lead(axes: Axes, shown: Explanation, words: list[str]) -> None:
    for part, colour, word in zip((np.maximum, np.minimum), (BEST, RIVAL), words, strict=False):
        axes.stairs(part(shown.lead, 0), shown.seconds, fill=True, color=colour, label=f" {word}")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    axes.set_ylabel("log ratio")
    axes.set_title("Which word each frame favours", loc="left")


def _candidates(axes: Axes, shown: Explanation, words: list[str], aligned: list[str]) -> None:
    _, scores, shares = zip(*shown.result.candidates[: len(words)], strict=True)
    places, behind = np.arange(len(words)), scores[0] - np.array(scores)
    colours = dict(zip(aligned, (BEST, RIVAL), strict=False))
    bars = axes.barh(places, behind, color=[colours.get(word, REST) for word in words])
    labels = [f"{score:.1f} ({share:.0%})" for score, share in zip(scores, shares, strict=True)]
    axes.bar_label(bars, labels, padding=4, fontsize="small")
    axes.set_yticks(places, words)
    axes.get_yticklabels()[0].set_color(colours[words[0]])
    axes.set(xlim=(0, 1.7 * max(behind[-1], 1)), ylim=(CANDIDATES - 0.5, -0.5))
    axes.set_xlabel("log-likelihood behind the best")
    axes.set_title("Log-likelihood (posterior)", loc="left")
    axes.spines[["top", "right"]].set_visible(False)


def draw(shown: Explanation) -> Figure:
    """Return a figure of its own, so that no window opens and no global setting changes."""
    result = shown.result
    name = os.path.basename(result.path or "samples")
    names = [candidate.word for candidate in result.candidates[:CANDIDATES]]
    fonts = Fonts([name, *names, shown.word or ""])
    words = list(map(fonts, names))
    aligned = [fonts(name) for name in dict.fromkeys([shown.word, *names]) if name]
    rows = ["sound", *["states"] * bool(words), *["lead"] * (len(words) > 1)]
    figure = Figure(figsize=(12, 7.5 if words else 4), dpi=110, layout="constrained")
    axes = figure.subplot_mosaic(
        [[row, row, row, "scores" if words else row] for row in rows],
        height_ratios=[3, 3, 2][: len(rows)],
    )
    _spectrogram(axes["sound"], shown)
    if words:
        _states(axes["states"], shown, aligned[0])
        _candidates(axes["scores"], shown, words, aligned)
    if len(words) > 1:
        _lead(axes["lead"], shown, aligned)
    for row in rows:
        axes[row].set_xlim(shown.seconds[0], shown.seconds[-1])
    axes[rows[-1]].set_xlabel("seconds")
    if result.word is None:
        verdict = f"no word ({result.reason})"
    else:
        verdict = f"{words[0]}, with confidence {result.confidence:.2f}"
    figure.suptitle(f"{fonts(name, 40)} gives {verdict}", fontsize="x-large")
    for text in figure.findobj(Text):
        text.set(parse_math=False, usetex=False, fontfamily=fonts.families)
    return figure


def write_plot(shown: Explanation, path: str | os.PathLike[str]) -> None:
    image = io.BytesIO()
    draw(shown).savefig(image, format=format_of(path), metadata={"Creator": PLOT.mark.decode()})
    write_output(path, PLOT, image.getvalue())
