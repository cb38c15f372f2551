"""What a model is and how it was made, as JSON values."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from recognizer.recognition import provenance
from recognizer.recognition.model import Recognizer


def _without_digests(step: Mapping[str, Any]) -> dict[str, Any]:
    hidden = provenance.CLIPS, provenance.SPEAKERS, provenance.ADAPTED
    return {key: value for key, value in step.items() if key not in hidden}


def describe(model: Recognizer) -> dict[str, Any]:
    """Return what ``inspect --json`` prints."""
    acoustics, seen = model.acoustics, provenance.Seen(model.training)
    return {
        "words": [
            {
                "word": word.name,
                "takes": word.takes,
                "seconds": word.seconds,
                "states": word.states,
                "gaussians": sum(
                    int(np.count_nonzero(own.arrays[0])) for own in word.emissions.parts.values()
                ),
                "threshold": model.decision.threshold_for(word.name),
            }
            for word in acoustics.words
        ],
        "front_end": asdict(model.front_end),
        "streams": [
            {
                "name": name,
                "dimensions": len(stream.variance),
                "kind": stream.transform.KIND,
                "weight": acoustics.silence.stream_weights[name],
            }
            for name, stream in acoustics.streams.items()
        ],
        "training": {
            **_without_digests(model.training),
            "distinct_clips": seen.clip_count,
            "speakers": seen.speaker_count,
            "changes": list(map(_without_digests, provenance.changes(model.training))),
        },
    }
