"""One small corpus in every layout. Their names suffice, so the clips are empty files."""

import os
import unicodedata
from pathlib import Path

import pytest
from evaluation_cases import DEMO

from recognizer import corpora
from recognizer.errors import CorpusError, ParameterError

WORDS = ["007", "NA", "café", "turn on", "نعم"]
TAKES = [(word, speaker, take) for word in WORDS for speaker in ("ann", "bo") for take in (0, 1)]


def put(root, name, text=""):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text, encoding="utf-8")
    return name


def each(root, pattern, takes=TAKES):
    return [put(root, pattern.format(w=w, s=s, t=t)) for w, s, t in takes]


def lines(pattern, takes=TAKES):
    return "".join(pattern.format(w=w, s=s, t=t, n=WORDS.index(w)) + "\n" for w, s, t in takes)


def named_takes(root):
    each(root, "{w}/{w}_{s}_{t}.wav")


def speaker_folders(root):
    each(root, "{w}/{s}/{t}.flac")


def as_a_mac_zips_it(root):
    each(root, "{w}/{s}/{t}.WAV", [(unicodedata.normalize("NFD", w), s, t) for w, s, t in TAKES])
    for name in ("__MACOSX/NA/0.wav", "NA/._0.wav", ".git/x.wav", "NA/notes.txt", "README.txt"):
        put(root, name, "1 note")


def flat(root):
    each(root, "{w}_{s}_{t}.wav")


def flat_in_recordings(root):
    each(root, "recordings/{w}_{s}_{t}.wav")


def speech_commands(root):
    each(root, "{w}/{s}_nohash_{t}.wav")
    put(root, "validation_list.txt", lines("{w}/{s}_nohash_{t}.wav", TAKES[2::4]))
    put(root, "testing_list.txt", lines("{w}/{s}_nohash_{t}.wav", TAKES[3::4]))


def manifest(root):
    each(root, "audio/{w}{s}{t}.wav")
    put(root, "audio/beside.wav")
    rows = lines("audio/{w}{s}{t}.wav,{w},{s}", TAKES[::-1])
    return root / put(root, "list.csv", "path,word,speaker\n" + rows)


def kaldi(root):
    each(root, "wav/{w}{s}{t}.wav")
    for part, takes in (("train", TAKES[::2]), ("test", TAKES[1::2])):
        put(root, f"data/{part}/wav.scp", lines("{s}{n}{t} wav/{w}{s}{t}.wav", takes))
        put(root, f"data/{part}/text", lines("{s}{n}{t}\t{w}", takes))
        put(root, f"data/{part}/utt2spk", lines("{s}{n}{t} {s}", takes))
    return root / "data"


def common_voice(root):
    each(root, "clips/{w}{s}{t}.mp3")
    for part, takes in (("train", TAKES[::2]), ("dev", TAKES[1::4]), ("test", TAKES[3::4])):
        rows = lines('{s}\t{w}{s}{t}.mp3\t{w}\t"2', takes)
        put(root, f"{part}.tsv", "client_id\tpath\tsentence\tup_votes\n" + rows)


def audiofolder(root, takes=TAKES):
    each(root, "{w}{s}{t}.wav", takes)
    rows = lines("{w}{s}{t}.wav,{w},{s}", takes)
    put(root, "metadata.csv", "file_name,transcription,speaker_id\n" + rows)


def audiofolder_in_parts(root):
    audiofolder(root / "data" / "train", TAKES[::2])
    audiofolder(root / "data" / "test", TAKES[1::2])


def json_lines(root):
    for part, takes in (("train", TAKES[::2]), ("test", TAKES[1::2])):
        each(root, part + "/{w}{s}{t}.wav", takes)
        row = '{{"file_name": "{w}{s}{t}.wav", "label": "{w}", "speaker_id": "{s}"}}'
        put(root, f"{part}/metadata.jsonl", lines(row, takes))


def metadata_over_parts(root):
    rows = "file_name,label,speaker_id\n"
    for part, takes in (("train", TAKES[::2]), ("test", TAKES[1::2])):
        each(root, "data/" + part + "/{w}{s}{t}.wav", takes)
        rows += lines("data/" + part + "/{w}{s}{t}.wav,{w},{s}", takes)
    put(root, "metadata.csv", rows)


def spoken_words(root):
    each(root, "en/clips/{w}/{s}{t}.opus")
    for part, takes in (("train", TAKES[::2]), ("test", TAKES[1::2])):
        rows = lines("{w}/{s}{t}.opus,{w},True,{s},MALE", takes)
        put(root, f"en/en_{part}.csv", "LINK,WORD,VALID,SPEAKER,GENDER\n" + rows)


def word_folders_in_parts(root):
    each(root, "train/{w}/{s}/{t}.wav", TAKES[::2])
    each(root, "test/{w}/{s}/{t}.wav", TAKES[1::2])


def audacity(root):
    for speaker in ("ann", "bo"):
        put(root, f"{speaker}.wav")
        takes = [take for take in TAKES if take[1] == speaker]
        put(root, f"{speaker}.txt", lines("{n}{t}.25\t{n}{t},75\t{w}\n\\\t100\t900", takes))


LAYOUTS = {
    named_takes: "folder per word",
    speaker_folders: "folder per word",
    as_a_mac_zips_it: "folder per word",
    flat: "flat",
    flat_in_recordings: "flat",
    speech_commands: "Speech Commands",
    manifest: "manifest",
    kaldi: "Kaldi",
    common_voice: "Common Voice",
    audiofolder: "audiofolder",
    audiofolder_in_parts: "audiofolder",
    word_folders_in_parts: "audiofolder",
    json_lines: "audiofolder",
    metadata_over_parts: "audiofolder",
    spoken_words: "Multilingual Spoken Words",
    audacity: "Audacity",
}


@pytest.mark.parametrize("write", LAYOUTS)
def test_every_layout_gives_the_same_utterances(tmp_path, write):
    corpus = corpora.load(write(tmp_path) or tmp_path, purpose="all")
    assert corpus.layout == LAYOUTS[write] and not corpus.empty_words
    # Audacity has no place for a speaker; here each has a recording of their own.
    found = [(u.word, u.speaker or Path(u.path).stem) for u in corpus.utterances]
    assert sorted(found) == [(word, speaker) for word, speaker, _ in TAKES]
    assert all(os.path.isfile(u.path) for u in corpus.utterances)
    assert len(set(corpus.utterances)) == len(TAKES)


@pytest.mark.parametrize(
    ("write", "sizes"),
    [
        (speech_commands, (10, 5)),
        (common_voice, (10, 5)),
        (kaldi, (10, 10)),
        (json_lines, (10, 10)),
        (metadata_over_parts, (10, 10)),
        (spoken_words, (10, 10)),
        (audiofolder_in_parts, (10, 10)),
        (word_folders_in_parts, (10, 10)),
    ],
)
def test_each_purpose_takes_its_own_part_and_says_so(tmp_path, write, sizes):
    source = write(tmp_path) or tmp_path
    train, test = (corpora.load(source, purpose=purpose) for purpose in ("train", "test"))
    assert (train.split, test.split) == ("train", "test")
    assert (len(train.utterances), len(test.utterances)) == sizes
    assert not set(train.utterances) & set(test.utterances)
    assert "the train part" in train.notes[0] and "the test part" in test.notes[0]
    assert corpora.load(source, "test", purpose="train").utterances == test.utterances
    assert len(corpora.load(source, "all", purpose="test").utterances) == len(TAKES)


def test_a_part_that_does_not_exist_is_an_error(tmp_path):
    with pytest.raises(CorpusError, match="no dev part"):
        corpora.load(kaldi(tmp_path), "dev")
    with pytest.raises(CorpusError, match="no official split"):
        corpora.load(manifest(tmp_path), "test")
    with pytest.raises(ParameterError, match="split"):
        corpora.load(tmp_path, "testing")


def test_one_locale_of_common_voice_loads_and_several_are_refused(tmp_path):
    common_voice(tmp_path / "en")
    assert corpora.load(tmp_path).layout == "Common Voice"
    common_voice(tmp_path / "de")
    with pytest.raises(CorpusError, match=r"several corpora \(de, en\)"):
        corpora.load(tmp_path)


def test_audio_that_no_table_lists_or_no_decoder_reads_is_counted(tmp_path):
    audiofolder(tmp_path)
    for name in ("new.wav", "more/new.wav", "a.raw"):
        put(tmp_path, name)
    listed, unread = corpora.load(tmp_path).notes
    assert "2 audio files that no table lists" in listed and "1 audio file in a format" in unread


def digits(root, takes):
    each(root, "{w}_{s}_{t}.wav", [(d, "theo", t) for d in range(10) for t in range(takes)])


def test_free_spoken_digits_has_its_split_from_the_clone_or_its_recordings(tmp_path):
    digits(tmp_path / "recordings", 50)
    put(tmp_path, "utils/fsdd.py")
    for source in (tmp_path, tmp_path / "recordings"):
        test = corpora.load(source, purpose="test")
        assert {Path(u.path).stem.split("_")[2] for u in test.utterances} == set("01234")
        assert len(corpora.load(source).utterances) == 450


@pytest.mark.parametrize("takes", [3, 10])
def test_a_users_own_digits_keep_every_take(tmp_path, takes):
    digits(tmp_path, takes)
    corpus = corpora.load(tmp_path)
    assert corpus.split is None and len(corpus.utterances) == 10 * takes


@pytest.mark.parametrize(
    "words", [("train", "test"), ("recordings", "clips"), ("data",), ("text", "wav.scp")]
)
def test_words_may_be_named_like_a_layouts_folders(tmp_path, words):
    each(tmp_path, "{w}/{w}_{s}_{t}.wav", [(w, s, 0) for w in words for s in ("ann", "bo")])
    assert {u.word for u in corpora.load(tmp_path).utterances} == set(words)


@pytest.mark.parametrize("name", ["{w}_take_{t}", "x_{s}_{t}", "{w}_2024010{t}_1", "{w}_{w}_{t}"])
def test_speakers_are_not_guessed_from_other_names(tmp_path, name):
    each(tmp_path, "{w}/" + name + ".wav")
    assert {u.speaker for u in corpora.load(tmp_path).utterances} == {None}


def test_empty_words_non_words_and_strays_are_visible(tmp_path):
    for name in ("yes/a.wav", "no/notes.txt", "_silence_/1.wav", "_unknown_/x.txt", "stray.wav"):
        put(tmp_path, name)
    (tmp_path / "yes" / "loop").symlink_to(tmp_path)
    corpus = corpora.load(tmp_path)
    assert [(u.word, u.is_word) for u in corpus.utterances] == [("_silence_", False), ("yes", True)]
    assert corpus.empty_words == ("no",) and "stray.wav" in corpus.notes[0]


def test_nothing_to_list_is_an_error_that_says_what_is_expected(tmp_path):
    with pytest.raises(CorpusError, match="gone: no such file"):
        corpora.load(tmp_path / "gone")
    put(tmp_path, "list.csv")
    with pytest.raises(CorpusError, match=r"a folder for each word.*list\.csv"):
        corpora.load(tmp_path)


def test_kaldi_segments(tmp_path):
    put(tmp_path, "wav.scp", "r long.wav\n")
    put(tmp_path, "text", "a yes\nb yes\n")
    put(tmp_path, "utt2spk", "a a\nb b\n")
    put(tmp_path, "segments", "b r 2 -1\na r 0.5 1.25\nc r 1 2\n")
    corpus = corpora.load(tmp_path / "wav.scp")
    found = [(u.start, u.end, u.speaker) for u in corpus.utterances]
    assert found == [(0.5, 1.25, None), (2, None, None)] and "1 utterance" in corpus.notes[0]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("wav.scp", "a touch ran |", "wav.scp, line 1: .*shell command"),
        ("wav.scp", "a x.wav\na y.wav", "line 2: .*twice"),
        ("wav.scp", "b x.wav", "not in wav.scp"),
        ("text", "a", "nothing follows"),
        ("segments", "a a 2 1", "not after the start"),
        ("segments", "a a nan 1", "not a time"),
    ],
)
def test_bad_kaldi_entries_are_refused(tmp_path, monkeypatch, name, text, cause):
    monkeypatch.chdir(tmp_path)
    for file, content in {"wav.scp": "a x.wav", "text": "a yes", name: text}.items():
        put(tmp_path, file, content)
    with pytest.raises(CorpusError, match=cause):
        corpora.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_audacity_labels_by_folder_track_or_recording(tmp_path):
    put(tmp_path, "long.wav")
    put(tmp_path, "long.txt", "0,5\t1,25\tyes\n2\t2\tpoint\n3\t4\t\n")
    expected = (corpora.Utterance(str(tmp_path / "long.wav"), "yes", None, 0.5, 1.25),)
    for name in ("", "long.txt", "long.wav"):
        corpus = corpora.load(tmp_path / name)
        assert corpus.utterances == expected and "2 labels" in corpus.notes[0]
    (tmp_path / "long.txt").rename(tmp_path / "Labels 1.txt")
    assert corpora.load(tmp_path).utterances == expected


def test_the_demo_corpus_tests_on_unseen_voices():
    train, test, other = (corpora.load(DEMO / f"{n}.csv") for n in ("train", "test", "other"))
    words = {u.word for u in train.utterances}
    assert not {u.speaker for u in train.utterances} & {u.speaker for u in test.utterances}
    assert not words & {u.word for u in other.utterances}
    folder = corpora.load(DEMO).utterances
    assert {u for u in folder if u.is_word} == {*train.utterances, *test.utterances}
    assert sum(path.stat().st_size for path in DEMO.iterdir()) < 2_000_000
