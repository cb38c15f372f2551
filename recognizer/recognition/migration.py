"""Bring a model of format 1 into format 2. It then gives the answers that it always gave."""

import re

import numpy as np

from recognizer.decoding.words import split_exits
from recognizer.features.filterbank import Filterbank
from recognizer.features.settings import FrontEnd
from recognizer.recognition.format import Description, Tensors

# What release 0.1.0 held in its code. These never follow the defaults.
EDGES = {"silence_stay": 0.9, "enter": 0.09, "enter_late": 0.01, "cut_state": 0.005}
RULES = {
    "margin_floor": 0.1,
    "spare_pause_seconds": 0.2,
    "bridged_share": 0.75,
    "stray_share": 0.3,
    "long_share": 2.0,
}
WEIGHTS = {"fit": 1.0, "margin": 0.5}
STREAM_NAMES = {"deltas": "mfcc", "learned": "learned"}


def from_format_1(old: Description, old_tensors: Tensors) -> tuple[Description, Tensors]:
    names = [STREAM_NAMES[entry["name"]] for entry in old["streams"]]
    description: Description = old | {
        "format": 2,
        "front_end": old["front_end"] | {"deltas": 2, "pause_seconds": 0},
        "streams": [
            entry | {"name": name, "kind": "layers"}
            for name, entry in zip(names, old["streams"], strict=True)
        ],
        "unknown": [],
        "edges": EDGES,
        "decision": old["decision"] | {"rules": RULES, "weights": WEIGHTS},
    }
    filterbank = Filterbank.of(FrontEnd.from_dict(description["front_end"]))
    tensors = {"filterbank.weights": filterbank.weights, "filterbank.hz": filterbank.hz}
    for key, array in old_tensors.items():  # Streams went by number, as did a stream's layers.
        if match := re.fullmatch(r"(\d+)\.((\d+\.)?.*)", key):
            tensors[f"{names[int(match[1])]}.{'transform.' if match[3] else ''}{match[2]}"] = array
    # A word's last rows held its ways out among its transitions.
    cuts = np.cumsum([entry["states"] for entry in old["words"]])[:-1]
    with np.errstate(all="ignore"):  # Validation names what is wrong.
        words = [split_exits(moves) for moves in np.split(old_tensors["transitions"], cuts)]
    tensors["transitions"], tensors["exits"] = map(np.concatenate, zip(*words, strict=True))
    return description, tensors
