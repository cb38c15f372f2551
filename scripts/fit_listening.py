"""Fit the two judges of `listen`, and write them to models/spotting.json.

It listens with many small models in the rooms of listening_cases.py. It needs scikit-learn, and
the WORK folder of build_encoder.py.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from common import print_table
from listening_cases import Backgrounds, cases
from rooms import RATE
from sklearn.neural_network import MLPClassifier

import recognizer
from recognizer import fitted
from recognizer.features.transforms import ENCODER
from recognizer.listening.spotter import Spotter
from recognizer.recognition.spotting import Judge, Spotting

SPOTTING_FILE = Path(__file__).resolve().parent.parent / "models" / "spotting.json"
RIGHT, WRONG, OTHER_WORD, FALSE, PART = range(5)  # What a find is.
HEARD_SHARE = 0.85  # Of the right finds: so many count as accepted while there is no verifier yet.
# What a missed word costs in each room, and what each kind of mistake does beside it.
ROOMS = {
    "quiet": 3,
    "noise": 1,
    "hiss": 1.5,
    "clatter": 0.5,
    "music": 1,
    "far talk": 1,
    "near talk": 1,
}
ROOMS |= {"run": 0.7, "after talk": 0.7}
COSTS = {RIGHT: 1, WRONG: 2, OTHER_WORD: 1.2, FALSE: 4, PART: 0}
OTHER_WORD_IN_NOISE = 0.4  # Of that cost. There it cannot be told from a masked word.
FALSE_IN_TALK = 10
# Of that cost, by voice. Talk really holds a crowd's short words; a wake phrase must be surest.
VOICES = {"own": 1, "slow": 1, "crowd": 0.7, "others": 3}
# Each minute of talk is a stream of its own, and starts from silence. Real talk does so less often.
ONSET_FRAMES, ONSET_SHARE = 150, 0.15
FALSE_AN_HOUR = 1  # In talk, which sets the threshold.
SCREENED_SHARE = 0.003  # Of the words that the verifier would accept.
UNITS, NETWORKS, DECAY, FOLDS = 24, 2, 20, 4
# Another encoder's models have these in other units. The rest tell little, or only the corpus.
UNUSED = {
    "fit",
    "stray",
    "size",
    "long",
    "takes",
    "usual level",
    "encoder wrong part",
    "sound lately",
}


class Collector(Spotter):
    """Scores every find, and keeps its cues."""

    def __init__(self, model, labels, rng):
        unfitted = replace(model.decision, spotting=Spotting(fitted.Search(), None, None))
        super().__init__(replace(model, decision=unfitted), RATE, 0, False, None)
        self.labels, self.rng, self.rows, self.screened = labels, rng, [], {}

    def _promise(self, cues):
        self.first_cues = cues
        return 1

    def _said(self, result):
        """Return what a find is, and which word of the room it lies on."""
        for at, label in enumerate(self.labels):
            shared = min(result.end, label.end) - max(result.start, label.start)
            if shared > 0.4 * (result.end - result.start):
                if label.word != result.best:
                    return WRONG if label.word in self._model.words else OTHER_WORD, at
                return RIGHT if shared > 0.5 * (label.end - label.start) else PART, at
        return FALSE, -1

    def _confidence(self, find, cues):
        kind, said = self._said(find.result)
        first = self.screened.setdefault(find.span, self.first_cues)
        facts = {"kind": kind, "said": said, "frame": find.span.first}
        self.rows.append((facts, first, cues))
        # In a run, most words are accepted only at a second look.
        waits = first is self.first_cues and cues["sound after"] > -12 and self.rng.random() < 0.7
        return float(kind == RIGHT and not waits and self.rng.random() < HEARD_SHARE)


def listened(corpora, work, turn):
    """Return the facts and the finds of each stream of one round."""
    rng, streams = np.random.default_rng(turn), []
    backgrounds = Backgrounds(work / "sounds", rng)
    for voice, training, tests in cases(corpora, turn, rng):
        model = recognizer.train(training, jobs=1)
        words, others = ([t for t in tests if (t.word in model.words) == own] for own in (1, 0))
        empty = ((kind, (samples, [])) for kind, samples in backgrounds.without_words())
        for room, (samples, labels) in (*backgrounds.rooms(words, others), *empty):
            collector = Collector(model, labels, rng)
            collector.feed(samples), collector.finish()
            known = sum(label.word in model.words for label in labels)
            facts = {"turn": turn, "voice": voice, "room": room, "words": known}
            facts |= {"others": len(labels) - known, "hours": len(samples) / RATE / 3600}
            streams.append((facts, collector.rows))
    return streams


def columns(rows):
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


class Finds:
    """Columns with a row for each look at a find: its facts, and its cues for each judge."""

    def __init__(self, streams):
        self.streams = columns([facts for facts, _ in streams])
        facts, first, cues = zip(*(row for _, rows in streams for row in rows), strict=True)
        self.stream = np.repeat(np.arange(len(streams)), [len(rows) for _, rows in streams])
        vars(self).update({name: own[self.stream] for name, own in self.streams.items()})
        vars(self).update(columns(facts))
        self.first, self.cues = columns(first), columns(cues)
        self.right, self.in_talk = self.kind == RIGHT, self.room == "talk"
        self.usual = np.where(self.frame < ONSET_FRAMES, ONSET_SHARE, 1)

    def costs(self):
        costs = np.array([COSTS[kind] for kind in self.kind], float)
        costs *= [ROOMS.get(room, FALSE_IN_TALK / COSTS[FALSE]) for room in self.room]
        costs[(self.kind == OTHER_WORD) & (self.room != "quiet")] *= OTHER_WORD_IN_NOISE
        costs[self.in_talk] *= (self.usual * [VOICES[own] for own in self.voice])[self.in_talk]
        # A word with several chances needs only its last.
        word = np.where(self.right, self.stream * 1000 + self.said, -1)
        last = len(word) - 1 - np.unique(word[::-1], return_index=True)[1]
        costs[self.right & ~np.isin(np.arange(len(word)), last)] *= 0.1
        return costs

    def false_an_hour(self, accepted, voices):
        """Count each find in talk once, however many looks it had."""
        streams = (self.streams["room"] == "talk") & np.isin(self.streams["voice"], voices)
        rows = np.flatnonzero(accepted & streams[self.stream])
        once = {(self.stream[row], self.frame[row]): self.usual[row] for row in rows}
        return sum(once.values()) / self.streams["hours"][streams].sum()

    def count(self, chosen, by):
        return len(set(zip(self.stream[chosen], by[chosen], strict=True)))


def fitted_judge(cues, right, costs, rows=slice(None)):
    """Return a few networks' mean as one, and its log odds for every row."""
    names = [name for name in cues if name not in UNUSED]
    x = np.column_stack([cues[name] for name in names]).astype(float)
    mean, scale, hidden, output, bias = x.mean(axis=0), x.std(axis=0) + 1e-9, [], [], 0
    for seed in range(NETWORKS):
        network = MLPClassifier([UNITS], "tanh", solver="lbfgs", alpha=DECAY, random_state=seed)
        network.fit((x[rows] - mean) / scale, right[rows], costs[rows])
        inner = network.coefs_[0] / scale[:, None]
        hidden.append(np.vstack([inner, network.intercepts_[0] - mean @ inner]))
        output += list(network.coefs_[1][:, 0] / NETWORKS)
        bias += network.intercepts_[1].item() / NETWORKS
    hidden = np.hstack(hidden).round(5)
    judge = Judge(names, hidden.tolist(), np.round([*output, bias], 5).tolist())
    return judge, np.tanh(x @ hidden[:-1] + hidden[-1]) @ output + bias


def fit(finds):
    """The threshold is set on rounds that the verifier was not fitted to."""
    costs, odds = finds.costs(), np.zeros(len(finds.kind))
    for fold in range(FOLDS):
        held = finds.turn % FOLDS == fold
        odds[held] = fitted_judge(finds.cues, finds.right, costs, ~held)[1][held]
    few_takes = [voice for voice in VOICES if voice != "crowd"]
    rates = ((at, finds.false_an_hour(odds > at, few_takes)) for at in np.arange(-4, 6, 0.05))
    least = next(at for at, rate in rates if rate <= FALSE_AN_HOUR)
    print(f"The threshold lies {least:.2f} from where the costs put it, in log odds.")
    usual = fitted.CONFIDENCES[ENCODER].threshold
    verifier, _ = fitted_judge(finds.cues, finds.right, costs)
    screen, early = fitted_judge(finds.first, finds.right, np.where(finds.right, 1, 0.3))
    enough = np.quantile(early[finds.right & (odds > least)], SCREENED_SHARE)
    report(finds, (odds > least) & (early > enough), early > enough)
    needed = np.log(usual / (1 - usual))
    judges = screen.shifted(needed - enough), verifier.shifted(needed - least)
    return Spotting(fitted.Search(), *judges)


def report(finds, accepted, scored):
    streams, rows = finds.streams, []
    voices = np.unique(streams["voice"])

    def share(own, kind, of):
        count = finds.count(accepted & own[finds.stream] & (finds.kind == kind), finds.said)
        return f"{100 * count / max(streams[of][own].sum(), 1):.1f}"

    for room in ROOMS:
        own = streams["room"] == room
        heard = (share(own & (streams["voice"] == voice), RIGHT, "words") for voice in voices)
        rows.append([room, *heard, share(own, WRONG, "words"), share(own, OTHER_WORD, "others")])
    header = ["Room", *(f"Heard: {voice}" for voice in voices), "Wrong", "Others accepted"]
    print_table("Percent, in rounds that the verifier was not fitted to", header, rows)
    for voice in VOICES:
        rates = (finds.false_an_hour(own, [voice]) for own in (scored, accepted))
        print(
            "{}: {:.1f} finds scored and {:.1f} accepted in an hour of talk".format(voice, *rates)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that corpora/README.md describes")
    parser.add_argument("work", type=Path, help="the folder that build_encoder.py filled")
    parser.add_argument("--rounds", type=int, default=12, help="each takes a core for a minute")
    args = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        rounds = pool.map(partial(listened, args.corpora, args.work), range(args.rounds))
        spotting = fit(Finds([stream for own in rounds for stream in own]))
    SPOTTING_FILE.write_text(json.dumps(spotting.to_dict(), separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
