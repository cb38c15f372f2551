"""Folds, and writing new takes."""

import errno
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from recognizer import corpora
from recognizer.corpora import Utterance
from recognizer.corpora.takes import folder_word
from recognizer.errors import CorpusError, ParameterError
from recognizer.labels import label


def takes(speakers):
    return [Utterance(f"{n}.wav", w, s) for n, s in enumerate(speakers) for w in ("no", "yes")]


@pytest.mark.parametrize(("count", "sizes"), [(2, [8, 8]), (3, [4, 6, 6]), (9, [2, 2, 2, 4, 6])])
def test_folds_keep_speakers_apart_and_sizes_even(count, sizes):
    utterances = takes("aaabbcde")
    tests, by_speaker = corpora.folds(utterances, count)
    assert by_speaker and sorted(map(len, tests)) == sizes
    assert sorted(at for test in tests for at in test) == list(range(16))
    assert sum(len({utterances[at].speaker for at in test}) for test in tests) == 5


@pytest.mark.parametrize("speakers", ["aaaaaa", [None] * 6, [*"aabbc", None]])
def test_without_speakers_folds_spread_each_word(speakers):
    utterances = takes(speakers)
    folds = corpora.folds(utterances, 3)
    assert not folds.by_speaker
    for test in folds.tests:
        assert Counter(utterances[at].word for at in test) == {"no": 2, "yes": 2}
    assert folds == corpora.folds(utterances, 3) != corpora.folds(utterances, 3, seed=1)


def test_noise_without_a_speaker_does_not_stop_folds_by_speaker():
    folds = corpora.folds([*takes("ab"), *[Utterance("n.wav", "_silence_")] * 2], 2)
    assert folds.by_speaker and list(map(len, folds.tests)) == [3, 3]


def test_one_fold_is_a_wrong_call():
    with pytest.raises(ParameterError):
        corpora.folds(takes("ab"), 1)


NAMES = {
    "turn on": "turn on",
    "نعم": "نعم",
    "100%": "100%",
    "a.b": "a.b",
    "%41": "%2541",
    "..": "%2E%2E",
    "../up": "%2E.%2Fup",
    "/etc": "%2Fetc",
    "C:\\x?": "C%3A%5Cx%3F",
    "nul": "%6Eul",
    "COM1.x": "%43OM1.x",
    "__MACOSX": "%5F_MACOSX",
}


def test_any_word_is_saved_inside_the_corpus_and_loads_again(tmp_path):
    for word, name in NAMES.items():
        assert corpora.add_take(tmp_path, word, b"x") == tmp_path / name / "take-0001.wav"
    assert [u.word for u in corpora.load(tmp_path).utterances] == sorted(NAMES)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given((st.text(max_size=15) | st.text("%./\\ 2eEa\u0301", max_size=15)).filter(str.strip))
def test_folder_names_are_reversible(word):
    assume(label(word))
    name = corpora.word_folder(word)
    assert not set(name) & set("/\\\0") and not name.startswith(".")
    assert folder_word(name) == label(word)


@pytest.mark.parametrize("word", ["", " ", "é" * 200, "\udc80"])
def test_impossible_words_are_refused(tmp_path, word):
    with pytest.raises(CorpusError):
        corpora.add_take(tmp_path, word, b"x")


def fail_with(code):
    def fail(*arguments):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.mark.parametrize("hard_links", [True, False])
def test_a_name_taken_meanwhile_is_never_overwritten(tmp_path, monkeypatch, hard_links):
    if not hard_links:
        monkeypatch.setattr(os, "link", fail_with(errno.EPERM))
    contents = [bytes([n]) for n in range(8)]
    # Every writer sees an empty folder, as if all had looked at the same moment.
    with monkeypatch.context() as patch, ThreadPoolExecutor(4) as pool:
        (tmp_path / "yes").mkdir()
        patch.setattr(os, "listdir", lambda folder: [])
        paths = list(pool.map(lambda wav: corpora.add_take(tmp_path, "yes", wav), contents))
    assert [path.read_bytes() for path in paths] == contents
    assert len(os.listdir(tmp_path / "yes")) == 8


def test_a_full_disk_leaves_the_corpus_as_it_was(tmp_path, monkeypatch):
    first = corpora.add_take(tmp_path, "yes", b"x")
    monkeypatch.setattr(os, "fsync", fail_with(errno.ENOSPC))
    for word in ("yes", "no"):
        with pytest.raises(CorpusError, match="space"):
            corpora.add_take(tmp_path, word, b"y")
    assert sorted(tmp_path.rglob("*")) == [first.parent, first]


def test_a_link_out_of_the_corpus_is_not_written_through(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "outside").mkdir()
    (tmp_path / "corpus" / "yes").symlink_to(tmp_path / "outside")
    with pytest.raises(CorpusError, match="out of the corpus"):
        corpora.add_take(tmp_path / "corpus", "yes", b"x")
    assert not os.listdir(tmp_path / "outside")


def test_a_take_added_to_a_flat_corpus_joins_it(tmp_path):
    for name in ("no_ann_0.wav", "yes_ann_0.wav"):
        (tmp_path / name).touch()
    corpora.add_take(tmp_path, "yes", b"x")
    assert [u.word for u in corpora.load(tmp_path).utterances] == ["no", "yes", "yes"]


def test_a_new_take_without_a_speaker_does_not_stop_folds_by_speaker():
    folds = corpora.folds([*takes("aaabbb"), Utterance("new.wav", "yes")], 2)
    assert folds.by_speaker and sorted(map(len, folds.tests)) == [6, 7]
