"""Speakers in the names of files that lie in word folders."""

import re
from collections import Counter

from recognizer.corpora.patterns import Name, names
from recognizer.labels import label

DATE = re.compile(r"(19|20)\d\d-?\d\d-?\d\d")


def with_speakers(found: dict[str, Name]) -> dict[str, Name]:
    """Add the speakers of ``ann_nohash_0`` and ``yes_ann_0``. Other takes stay as they are."""
    speakers = _flat_speakers({path: name for path, name in found.items() if not name.speaker})
    for path in found:
        # The test archive puts the real word in front: _unknown_/bed_0c40e715_nohash_0.wav.
        before, marker, _ = path.rpartition("/")[2].partition("_nohash_")
        if marker:
            speakers[path] = label(before.rpartition("_")[2]) or None
    return {path: Name(word, speakers.get(path, own)) for path, (word, own) in found.items()}


def _flat_speakers(found: dict[str, Name]) -> dict[str, str | None]:
    flat = names(["**/{word}_{speaker}_{take}"], found, numbered=True)
    # The names of a word's takes begin alike, and unlike those of any other word.
    prefixes: dict[str, str] = {}
    for (word, prefix), _ in Counter(
        (found[p].word, n.word) for p, n in flat.items()
    ).most_common():
        prefixes.setdefault(word, prefix)
    flat = {path: name for path, name in flat.items() if name.word == prefixes[found[path].word]}
    # One "speaker" is as likely yes_take_1.wav; one in a single word is as likely turn_on_1.wav.
    speakers = {name.speaker for name in flat.values()}
    if (
        len(set(prefixes.values())) < len(prefixes)
        or not 2 <= len(speakers) < len(set(flat.values()))
        or any(DATE.fullmatch(speaker or "") for speaker in speakers)
    ):
        return {}
    return {path: name.speaker for path, name in flat.items()}
