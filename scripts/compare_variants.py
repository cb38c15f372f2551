"""Build word recognizers from the classic HMM variants, and print their errors as a table."""

import argparse
import time

import numpy as np
from scipy.cluster.vq import kmeans, vq
from threadpoolctl import threadpool_limits

import recognizer
from recognizer import corpora
from recognizer.models import (
    HMM,
    Categorical,
    Gaussian,
    baum_welch,
    count,
    ergodic,
    gradient_ml,
    gradient_mmi,
    left_to_right,
    parallel,
)

STATES, MIXTURES, CODES, ITERATIONS = 8, 4, 256, 10
FLOOR = 0.01  # Of the variance of all frames, which is 1
MMI_SCALE = 0.02


def read(corpus):
    """Return each clip's features and word. A very short clip is stretched to fit the models."""
    utterances = corpora.load(corpus).utterances
    clips = [recognizer.mfcc(utterance.path) for utterance in utterances]
    clips = [x.repeat(-(-STATES // len(x)), axis=0) for x in clips]
    return clips, np.array([utterance.word for utterance in utterances])


def start(clips, topology, paths=1, full=False):
    """Cut each clip into equal parts, one a state, and count. Clips take the paths in turn."""
    labels = [
        i % paths * STATES + np.arange(len(x)) * STATES // len(x) for i, x in enumerate(clips)
    ]
    if clips[0].ndim == 1:
        emissions = Categorical.uniform(topology.states, CODES)
    else:
        emissions = Gaussian.pooled(topology.states, np.concatenate(clips), full=full)
    return count(HMM.of(topology, emissions), clips, labels, pseudocount=1, floor=FLOOR)


def train(hmm, clips):
    return baum_welch(hmm, clips, iterations=ITERATIONS, floor=FLOOR).hmm


def plain(clips):
    return train(start(clips, left_to_right(STATES)), clips)


def discrete(clips):
    """A code that a word never had in training must not rule the word out."""
    hmm = plain(clips)
    return HMM.of(hmm.topology, Categorical(0.99 * hmm.emissions.probabilities + 0.01 / CODES))


def mixtures(clips):
    hmm = plain(clips)
    return train(HMM.of(hmm.topology, hmm.emissions.split(MIXTURES)), clips)


def climbed(clips):
    return gradient_ml(start(clips, left_to_right(STATES)), clips, iterations=2 * ITERATIONS).hmm


VARIANTS = {
    "Left-to-right, one diagonal Gaussian, Baum-Welch": plain,
    f"Discrete, {CODES} vector-quantised codes": discrete,
    "Full covariance": lambda c: train(start(c, left_to_right(STATES), full=True), c),
    f"Mixtures of {MIXTURES}": mixtures,
    "Two parallel paths": lambda c: train(start(c, parallel(2, STATES), paths=2), c),
    "Ergodic": lambda c: train(start(c, ergodic(STATES)), c),
    "Gradient ML": climbed,
    "Baum-Welch, then gradient MMI": plain,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", metavar="TRAIN", help="the corpus to learn from")
    parser.add_argument("test", metavar="TEST", help="the corpus to count errors on")
    options = parser.parse_args()
    (known, said), (unknown, truth) = read(options.train), read(options.test)
    words, labels = np.unique(said, return_inverse=True)
    frames = np.concatenate(known).astype(float)
    mean, deviation = frames.mean(axis=0), frames.std(axis=0)
    features = [[(x - mean) / deviation for x in clips] for clips in (known, unknown)]
    codebook = kmeans((frames - mean) / deviation, CODES, iter=1, thresh=1e-3, seed=0)[0]
    codes = [[vq(x, codebook)[0] for x in clips] for clips in features]

    plain(features[0][:1])  # Load the compiled kernels before any clock starts.
    print(f"| Variant | Errors of {len(truth):,} | Error rate | Training, CPU s |")
    print("|---|--:|--:|--:|")
    for name, build in VARIANTS.items():
        clips, tests = codes if build is discrete else features
        before = time.process_time()
        hmms = [build([clips[i] for i in np.flatnonzero(said == word)]) for word in words]
        if "MMI" in name:
            hmms = gradient_mmi(hmms, clips, labels, scale=MMI_SCALE, iterations=ITERATIONS).hmms
        seconds = time.process_time() - before
        heard = words[np.argmax([hmm.log_likelihoods(tests) for hmm in hmms], axis=0)]
        errors = np.count_nonzero(heard != truth)
        print(f"| {name} | {errors} | {errors / len(truth):.1%} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
