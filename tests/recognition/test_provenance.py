"""A model's record of the clips and speakers that it was trained on."""

import numpy as np

from recognizer.recognition import provenance


def test_a_record_of_100_000_clips_is_small_and_exact():
    prints = np.random.default_rng(0).integers(-(1 << 63), 1 << 63, 200_000)
    record = provenance.record(prints[:100_000], ["ann", None, "bo", "ann"])
    assert sum(map(len, record.values())) < 810_000
    seen = provenance.Seen(record)
    assert seen.clips(prints).tolist() == [True] * 100_000 + [False] * 100_000
    assert seen.speakers(["bo", "cy", None]) == {"bo"}


def test_changes_add_to_the_record_and_a_damaged_one_is_passed_over():
    later = provenance.record(np.array([7]), ["cy"])
    seen = provenance.Seen({provenance.CLIPS: 5, "changes": [{"kind": "remove"}, None, later]})
    assert seen.clips(np.array([6, 7])).tolist() == [False, True]
    assert seen.speakers(["cy"]) == {"cy"}
