"""The constants of recognition and training that were fitted to data, each with its reason.

They were chosen on the tasks of docs/accuracy.md. A model stores its own ``Edges``, ``Rules``
and ``Search``, so a change here never changes what it recognizes. The front end's settings are in
features/settings.py, and the amounts of augmentation in training/recipe.py.
"""

from typing import NamedTuple


class Edges(NamedTuple):
    """How a path gets into a word and out of it."""

    silence_stay: float = 0.9  # Silence around a word lasts about ten frames.
    enter: float = 0.09
    enter_late: float = 0.01  # One state in, as if the first were skipped.
    cut_state: float = 0.005  # For each state that a recording's edge cut off: rare, but scorable.


class Rules(NamedTuple):
    """How scores become evidence, and when a clip holds several words."""

    margin_floor: float = 0.1  # Keeps the log of the lead over the runner-up finite for a tie.
    spare_pause_seconds: float = 0.2  # A pause this much longer than a word's own parts two words,
    bridged_share: float = 0.75  # if the word's path covers this much of the loud part,
    stray_share: float = 0.3  # or this much speech lies outside it. Otherwise it is a breath.
    long_share: float = 2.0  # A doubtful sound of this many times a word's length is several.
    stray_seconds: float = 0.25  # With an encoder: that much stray speech, and this much sound.
    # In nats a frame: an `_unknown_` take that leads by this is as likely as the word, since it has
    # the advantage of being in the user's voice.
    unknown_lead: float = 1.5
    unknown_slope: float = 3.0
    # For a sequence of words.
    sequence_scale: float = 0.5  # Of the emissions, beside the transitions and these costs in nats.
    sequence_word_cost: float = 5
    sequence_cut_cost: float = 8
    sequence_handicap: float = 25  # Of other speech, a frame: the clip is said to hold the words.
    # Words that run together are less sure than words alone, so the clip is judged as a whole:
    sequence_confidence: float = 0.7  # on average its words need this much,
    sequence_least_confidence: float = 0.2  # and under this one is a cough or an "um".


class Search(NamedTuple):
    """How the decoder looks for words in a stream. It should miss none, and may find too many."""

    scale: float = 10  # Nats a frame, for a cosine that is 1 higher.
    talk_handicap: float = 0.33  # In cosines. The best of many clusters is hard to beat,
    silence_handicap: float = 0.2  # and noise makes a word's weak parts sound like silence.
    worst_frame: float = 0.4  # What one masked frame can cost, in cosines.
    mfcc_weight: float = 0.035  # In cosines, for each nat by which a state's MFCCs lead.
    mfcc_handicap: float = 3  # In nats, as are the bounds of that lead. The lower one is mild,
    worst_mfcc: float = 3  # since a stranger's MFCCs fit no state.
    best_mfcc: float = 20
    word_cost: float = 6  # In nats,
    cut_cost: float = 3  # as is this, for each state that is missing at an end.
    break_share: float = 1.3  # A word waits for this much of its takes' longest break,
    break_seconds: float = 0.2  # and this much more.
    break_patience: float = 25  # In nats: how far such a word may trail and still be waited for.
    wait_frames: int = 2  # After a word's end, in which it may still grow.


# A word's size. Short words need a state every frame or two, and long ones gain little past 48.
STATES_A_SECOND, LEAST_STATES, MOST_STATES = 30, 8, 48
LONG_STATES_A_SECOND = 16  # On top of the least, where that gives fewer.
USUAL_MIXTURES = 8
FRAMES_A_GAUSSIAN = 40  # With fewer, a Gaussian learns its takes and not its word.
BACKGROUND_MIXTURES = 8  # With more, silence starts to absorb weak fricatives.
FRAGMENT_SHARE = 0.2  # Of a word's usual length. Its inverse is a whole sitting.

# Baum-Welch. The priors are what makes three takes enough.
USUAL_MOVES = 0.58, 0.38, 0.04  # Stay, step, skip: the start, and a prior
PRIOR_MOVES = 5  # that is worth so many moves.
PRIOR_FRAMES = 80  # The pooled variance's weight in each Gaussian's own.
VARIANCE_FLOOR = 0.05  # Of the pooled variance.
LEAST_VARIANCE = 1e-3  # Features have about unit variance; identical takes would pool to zero.

# The weight of the MFCC stream, beside the learned stream's 1.
MFCC_WEIGHT = 0.5
FEW_TAKES_WEIGHT = 2.0  # Added, over the takes a word: with few, the MFCCs are the surer stream.
SPEAKER_MFCC_WEIGHT = 0.9  # After `adapt`: they deserve more once they fit the speaker.

# With an encoder. A stream's weight is what a frame gains, in nats, from a cosine that is 1 higher.
ENCODER_WEIGHT = 30.0
BESIDE_WHISPER = 0.3  # What is left of the other streams' weights.
# The MFCCs' weight, by the takes a word. They help on a voice that they know, and mislead on others
# until they have heard many; one take is nearly always for its own voice.
MFCC_WEIGHTS_BY_TAKES = (1, 3, 10, 60), (0.4, 0.2, 0.35, 0.8)
ENCODER_PAUSE_SECONDS = 0.16  # A stop's closure fits in it, and an encoder hears across it.
FOCUS_PRIOR_FRAMES, FOCUS_PRIOR_SHARE = 600, 0.1  # What an encoder's own axes are worth.

# MMI
MMI_PASSES = 2  # Later ones raise the objective and mend no more errors.
MMI_SCALE = 0.03  # Frames are far from independent; unscaled, no rival would ever count.
MMI_DAMPING = 2.0  # The usual choice for extended Baum-Welch.
MMI_PRIOR_FRAMES = 15.0  # Holds still the Gaussians that few confusions touch.


class Confidence(NamedTuple):
    """How cues become a confidence in a model with an encoder, and how much a word needs."""

    weights: dict[str, float]
    slope: float
    offset: float
    threshold: float


# By the surest stream, from scripts/fit_confidence.py. No take is held out for these, so they fit
# the model that is saved, and still do after `adapt` and `add`.
CONFIDENCES = {
    "encoder": Confidence(
        weights={
            "encoder lead": 6.947,
            "encoder weakest part": 3.794,
            "encoder rival": 15.519,
            "encoder stray": 1.435,
            "encoder pace": -1.077,
            "margin": 0.307,
            "mfcc fit": 1.003,
            "voice": -0.461,
            "size": -2.219,
        },
        slope=0.814,
        offset=8.942,
        threshold=0.95,
    ),
    "whisper": Confidence(
        weights={
            "whisper lead": 7.799,
            "whisper weakest part": 0.767,
            "whisper wrong part": 3.692,
            "whisper rival": 15.51,
            "whisper stray": 4.395,
            "whisper pace": -0.679,
            "margin": 0.212,
            "mfcc fit": 1.534,
            "voice": -0.636,
            "long": -4.162,
        },
        slope=0.787,
        offset=5.625,
        threshold=0.961,
    ),
}
# An encoder tells one word from several by itself, however long the pauses are.
ENCODER_RULES = Rules(spare_pause_seconds=120, long_share=1.5)
# With so many takes a word the threshold falls, if need be, until it rejects only this share.
PLENTY_TAKES, REJECTED_TAKES_SHARE, LOWEST_THRESHOLD = 20, 0.02, 0.7

PLAIN_CUES = {"fit": 1.0, "margin": 0.5}  # The evidence of a model without an encoder.

# Calibration, in log odds. By the number of streams: the slope and offset for the evidence.
USUAL_LINES = {1: (0.42, 3.5), 2: (0.7, 0.7)}
LINE_PRECISION = 25.0, 2.0  # What that slope and offset are worth against held-out takes.
USUAL_THRESHOLDS = {"speakers": 1.1, "takes": 0.0}  # A model of one voice scores others far lower.
HIGHEST_THRESHOLD = 3.0  # Held-out takes from one sitting are easier than tomorrow's will be.
PRIOR_VOICES = 4  # What the usual threshold is worth, in held-out speakers.
OTHER_WORDS_MEAN, OTHER_WORDS_SPREAD = 0.7, 2.3  # Of the odds that unknown words usually get.
OTHER_WORD_SHARE = 0.015  # How often the confidence expects a word that is none of its own.
REJECTED_SHARE = 0.04  # Of real words: what the threshold aims to lose.
HELD_SHARE = 0.15  # Of the takes: enough to see that share, and few enough to spare.

# `adapt`. What the old means are worth, in frames: one take should move a state most of the way,
ADAPT_STATE_FRAMES = 3
ADAPT_GAUSSIAN_FRAMES = 20  # but not pull its Gaussians together.
ADAPT_POSTERIOR_SCALE = 0.05  # As for MMI: unscaled, an unlabelled take is sure of a wrong word.

MOST_UNKNOWN = 48  # The `_unknown_` takes of one corpus that get a model each.

# `add`: a trained word's usual lead over the nearest other Gaussian of the learned stream, in nats
# a frame. It is negative, and the MFCCs make it up.
USUAL_LEAD = -1.25
