"""From features to each word's likelihood, and to the cues that the best word was really said."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from recognizer.decoding.states import OTHER, SILENCE
from recognizer.features.transforms import MFCC, PRETRAINED, surest
from recognizer.fitted import Rules
from recognizer.ragged import Ragged
from recognizer.recognition.acoustics import Acoustics
from recognizer.recognition.cues import HEARD, Alignment, cosines

UNKNOWN = "unknown lead"  # A cue that only models with `_unknown_` takes have.
LONG_STATES = 15
USUAL_VOICE, VOICE_SCALE = -1.5, 4  # A standardised dimension's log-likelihood, and its spread.


class Scores(NamedTuple):
    log_likelihoods: np.ndarray  # (clips, words)
    first: np.ndarray  # The frames that the best word's best path spends in the word.
    stop: np.ndarray
    cues: dict[str, np.ndarray]  # Each has a value for each clip.


def cue_names(streams: Container[str]) -> set[str]:
    """Return the cues that a model with these streams can weigh."""
    heard = (f"{name} {cue}" for name in PRETRAINED if name in streams for cue in HEARD)
    return {"fit", "margin", "stray", "mfcc fit", "voice", "size", "long", *heard}


def size_cues(states: np.ndarray) -> dict[str, np.ndarray]:
    """A long phrase needs more evidence, since much of it can be right in a wrong one."""
    return {"size": np.log(states), "long": np.log(np.maximum(states / LONG_STATES, 1))}


def score(acoustics: Acoustics, rules: Rules, features: np.ndarray, ragged: Ragged) -> Scores:
    """Score every word, and weigh the best one against the background and its rivals."""
    batches = acoustics.batches(ragged)
    *arrays, cues = zip(
        *(_score(acoustics, rules, features[r], part) for r, part in batches), strict=True
    )
    joined = {name: np.concatenate([own[name] for own in cues]) for name in cues[0]}
    log_likelihoods, first, stop = map(np.concatenate, arrays)
    return Scores(log_likelihoods, first, stop, joined)


def _score(acoustics: Acoustics, rules: Rules, features: np.ndarray, ragged: Ragged) -> Scores:
    by_stream = acoustics.stream_emissions(features)
    emissions = acoustics.silence.weighed(own.copy() for own in by_stream.values())
    log_likelihoods = acoustics.vocabulary.log_likelihoods(emissions, ragged)
    best = Alignment(acoustics, emissions, ragged, log_likelihoods.argmax(axis=1))
    fit, ranked = best.fit(emissions), np.sort(log_likelihoods, axis=1)
    frames = best.stop - best.first
    margin = (ranked[:, -1] - ranked[:, -2]) / frames if ranked.shape[1] > 1 else abs(fit)
    speech = emissions.max(axis=1) - emissions[:, SILENCE]
    cues = {
        "fit": fit,
        "margin": np.log(margin + rules.margin_floor),
        "stray": ragged.sum(speech * ~best.spoken) / (ragged.sum(speech * best.spoken) + 1),
    }
    for name in acoustics.pretrained:
        heard = best.heard(cosines(by_stream[name], len(acoustics.streams[name].variance)))
        cues |= {f"{name} {key}": value for key, value in heard.items()}
    if acoustics.pretrained:
        mfcc = by_stream[MFCC]
        # How well the takes' own sounds fit, word aside: is it the same voice and microphone?
        voice = (
            ragged.sum(mfcc[:, OTHER] * best.spoken)
            / frames
            / len(acoustics.streams[MFCC].variance)
        )
        cues["voice"] = np.arcsinh(VOICE_SCALE * (voice - USUAL_VOICE))
        cues["mfcc fit"] = np.arcsinh(best.fit(mfcc) / 10)
        cues |= size_cues(best.states.lengths)
    if acoustics.unknown:
        cues[UNKNOWN] = _unknown_lead(acoustics, features, by_stream, ragged) / frames
    return Scores(log_likelihoods, best.first, best.stop, cues)


def _unknown_lead(
    acoustics: Acoustics, features: np.ndarray, by_stream: dict[str, np.ndarray], ragged: Ragged
) -> np.ndarray:
    """Return by how much the best `_unknown_` take's model beats the best word's."""
    name, rivals = surest(acoustics.streams), acoustics.unknown_rivals
    batches = rivals.emission_batches(features[:, acoustics.silence.columns[name]], ragged)
    theirs = np.concatenate([rivals.vocabulary.log_likelihoods(*batch) for batch in batches])
    weighed = by_stream[name] * rivals.silence.stream_weights[name]
    return theirs.max(axis=1) - acoustics.vocabulary.log_likelihoods(weighed, ragged).max(axis=1)
