"""A folder gives the words that its owner meant, or a refusal that offers them."""

import json
import re
import shutil
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from commands import run
from evaluation_cases import DEMO
from hypothesis import given, settings
from hypothesis import strategies as st

import recognizer
from recognizer import audio, corpora
from recognizer.corpora.patterns import names
from recognizer.errors import CorpusError, ParameterError

PLAIN, PHRASES, DIGITS = ("zero", "one", "two"), ("turn_on", "turn_off", "volume_up"), "012"
SPEAKERS = "george", "lucas", "theo"


@pytest.fixture(params=["synthetic", "real"])
def lay_out(request, tmp_path):
    """Return a function that copies three words by three speakers to a template's paths."""
    if request.param == "real":
        folder = request.getfixturevalue("real_corpora") / "digits" / "recordings"
        clips = [[sorted(folder.glob(f"{d}_{s}_[01].wav")) for s in SPEAKERS] for d in DIGITS]
    else:
        voices = sorted({take.speaker for take in corpora.load(DEMO / "train.csv").utterances})[:3]
        words = "left", "stop", "yes"
        clips = [[sorted(DEMO.glob(f"{w}_{voice}_*")) for voice in voices] for w in words]

    def write(template, words=PLAIN, root=tmp_path):
        truth = {}
        for (digit, word), voice, take in product(enumerate(words), range(3), range(2)):
            fields = {"voice": voice + 1, "speaker": SPEAKERS[voice], "take": take, "digit": digit}
            part, number = ("train", "test")[take], 2 * voice + take + 1
            path = root / template.format(word=word, part=part, n=number, **fields)
            path.parent.mkdir(parents=True, exist_ok=True)
            truth[str(shutil.copyfile(clips[digit][voice][take], path))] = word
        return truth

    return write


def labels(root, **options):
    return {t.path: t.word for t in corpora.load(root, purpose="all", **options).utterances}


@pytest.mark.parametrize(
    ("template", "words"),
    [
        *product(
            [
                "{word}{n}.wav",
                "{word}_{n}.wav",
                "{word} ({n}).wav",
                "{word}-take{n}.wav",
                "{word}_2024-05-01_{n}.wav",
                "{n}_{word}.wav",
                "{word}/{n}.mov",
                "{word}/{word}0{n}.mkv",
                "{word}/{speaker}/{take}.wav",
                "{word}/{speaker}_{take}.wav",
                "{word}/{word}_{speaker}_{take}.wav",
                "{word}_{speaker}_{take}.wav",
                "my-words/{word}/{n}.wav",
                "project-main/audio/{word}/{speaker}/{take}.wav",
                "Recordings/{word}_{speaker}_{take}.wav",
                "{part}/{word}_{n}.wav",
                "data/{part}/{word}/{n}.wav",
                "{part}_set/{word}/{n}.wav",
                "{speaker}_{word}_{take}.wav",
                "{speaker}/{word}/{take}.wav",
                "{speaker}/{word}{take}.wav",
                "session{take}/{speaker}/{word}.wav",
            ],
            [PLAIN],
        ),
        ("data/0{voice}/{word}_0{voice}_{take}.wav", DIGITS),
        ("{n}_{word}.wav", DIGITS),
        ("{speaker}/{word}_{take}.wav", DIGITS),
        ("{word}/{n}.wav", ("train", "test", "data")),
        ("{word}/{speaker}/{take}.wav", ("train", "test", "car")),
        ("{word}/{speaker}/{take}.wav", ("jarvis",)),
        ("{speaker}/{word}_{take}.wav", ("copy", "take", "more")),
        ("{word}/{n}.wav", ("new", "old", "more")),
        ("{word}/{speaker}/{take}.wav", ("open files",)),
        ("{word}/{speaker}_nohash_{take}.wav", ("go",)),
        ("{word} {n}.wav", ("lights on", "нет", "停止")),
    ],
)
def test_a_plain_layout_loads_unaided(lay_out, tmp_path, template, words):
    truth = lay_out(template, words)
    assert labels(tmp_path) == truth


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("{word}_{n}.wav", PHRASES),
        ("test_{word}_{n}.wav", PLAIN),
        ("kitchen/{word}/{n}.wav", PHRASES),
        ("S{voice}/S{voice}T{take}D{word}.wav", DIGITS),
        ("audio/{word}_{n}.wav", ("jarvis",)),
        ("{word}{n}.wav", ("jarvis",)),
        ("{speaker}/{word}/{take}.wav", ("jarvis",)),
        ("{speaker}_{word}_{take}.wav", ("jarvis",)),
    ],
)
def test_a_doubtful_layout_gives_its_words_or_offers_their_pattern(
    lay_out, tmp_path, template, words
):
    truth = lay_out(template, words)
    try:
        found = [labels(tmp_path)]
    except CorpusError as error:
        offers = dict(re.findall(r"--pattern '(.*?)' gives ([^;]*)", str(error)))
        found = [labels(tmp_path, pattern=pattern) for pattern in offers]
        assert ", ".join(sorted(words)) in offers.values()
    assert truth in found


@pytest.mark.parametrize(
    "template", ["audio/{n}{digit}.wav", "rec{n}{digit}.wav", "{n}{digit}.wav"]
)
def test_unlabelled_takes_are_not_one_word(lay_out, tmp_path, template):
    lay_out(template)
    with pytest.raises(CorpusError, match="pattern"):
        corpora.load(tmp_path)


@pytest.mark.parametrize("template", ["{speaker}/{n}.wav", "{speaker}_{n}.wav", "project/{n}.wav"])
def test_speakers_of_unlabelled_takes_are_not_words(real_corpora, tmp_path, template):
    for n, take in enumerate(corpora.load(real_corpora / "digits" / "test.csv").utterances):
        path = tmp_path / template.format(speaker=take.speaker, n=n)
        path.parent.mkdir(exist_ok=True)
        path.symlink_to(take.path)
    with pytest.raises(CorpusError, match="pattern"):
        corpora.load(tmp_path)


def test_phrases_that_cross_as_words_and_speakers_do_are_not_taken_for_them(real_corpora, tmp_path):
    said = {"lights": 0, "fan": 7, "on": 1, "off": 4}
    for first, second, take in product(("lights", "fan"), ("on", "off"), range(4)):
        paths = (
            real_corpora / f"digits/recordings/{said[w]}_theo_{take}.wav" for w in (first, second)
        )
        samples = [sample for path in paths for sample in audio.read(path).samples]
        wav = audio.wav_bytes(audio.from_samples(samples, 8000))
        (tmp_path / f"{first}_{second}_{take}.wav").write_bytes(wav)
    with pytest.raises(CorpusError, match="gives fan_off, fan_on, lights_off, lights_on"):
        corpora.load(tmp_path)


def test_first_copies_and_other_separators_are_takes_too(lay_out, tmp_path):
    truth = lay_out("{word} ({n}).wav")
    for old, new in ("one (1)", "one"), ("two (2)", "two-2"):
        truth[str(Path(tmp_path, f"{old}.wav").rename(tmp_path / f"{new}.wav"))] = old[:3]
        del truth[str(tmp_path / f"{old}.wav")]
    assert labels(tmp_path) == truth


@pytest.mark.parametrize("noise", ["background_noise", "Background Noise", "_background_noise_"])
def test_noise_beside_a_dataset_is_no_word(lay_out, tmp_path, noise):
    truth = lay_out("dataset/{word}/{n}.wav")
    truth |= dict.fromkeys(lay_out(noise + "/{n}.wav", "x"), "_background_noise_")
    assert labels(tmp_path) == truth


LAYOUTS = [
    "{word}/{speaker}/{take}.wav",
    "{word}/{word}_{speaker}_{take}.wav",
    "{word}_{speaker}_{take}.wav",
    "{word}_{n}.wav",
    "{speaker}/{word}/{take}.wav",
    "Recordings/{word}_{speaker}_{take}.wav",
    "{part}/{word}/{n}.wav",
    "{part}/{word}_{speaker}_{take}.wav",
]


@pytest.mark.parametrize("template", LAYOUTS)
def test_adding_files_hides_no_take_and_changes_none(lay_out, tmp_path, template):
    clip = Path(min(lay_out(template))).read_bytes()
    before = corpora.load(tmp_path, purpose="all").utterances
    trained = set(corpora.load(tmp_path).utterances)
    for name in "mic test.wav", "long.wav":
        (tmp_path / name).write_bytes(clip)
    (tmp_path / "long.txt").write_text("0\t0.2\tnine\n")
    added = {str(corpora.add_take(tmp_path, word, clip)): word for word in ("one", "seven")}
    after = corpora.load(tmp_path)
    new = {take.path: take.word for take in set(after.utterances) - trained}
    assert new == added | {str(tmp_path / "long.wav"): "nine"}
    assert set(before) < set(corpora.load(tmp_path, purpose="all").utterances)
    assert any("left out 1 audio file" in note and "mic test" in note for note in after.notes)


@pytest.mark.parametrize(
    ("template", "strays"),
    [
        ("{word}_{speaker}_{take}.wav", "retakes/{word}_{speaker}_5{take}.wav"),
        ("{word}/{n}.wav", "theo/{word}_{n}.wav"),
        ("{speaker}/{word}_{take}.wav", "george/old/{word}_{n}.wav"),
    ],
)
def test_a_folder_of_strays_is_no_word_and_costs_no_speaker(lay_out, tmp_path, template, strays):
    truth, before = lay_out(template), set(corpora.load(tmp_path).utterances)
    for path, word in lay_out(strays).items():
        if Path(path).stem.endswith(("_1", "_theo_50")):
            truth[path] = word
        else:
            Path(path).unlink()
    assert labels(tmp_path) == truth and before < set(corpora.load(tmp_path).utterances)


def test_a_word_folder_made_by_hand_joins_speakers_folders(lay_out, tmp_path):
    truth = lay_out("{speaker}/{word}_{take}.wav") | lay_out("{word}/take_{n}.wav", ["nine"])
    assert labels(tmp_path) == truth


def test_a_folder_of_long_recordings_is_no_word(lay_out, tmp_path):
    truth = lay_out("{word}/{n}.wav")
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw/a.wav").write_bytes(audio.wav_bytes(audio.from_samples([0.1] * 80_000, 8000)))
    assert labels(tmp_path) == truth and "raw" in corpora.load(tmp_path).notes[0]


def test_a_word_whose_takes_have_much_quiet_around_them_stays(lay_out, tmp_path):
    truth = lay_out("{word}/{n}.wav")
    for path in tmp_path.glob("one/*"):
        samples, rate = audio.read(path)
        path.write_bytes(audio.wav_bytes(audio.Audio(np.pad(samples, 5 * rate), rate)))
    assert labels(tmp_path) == truth


def test_a_track_for_one_take_hides_no_other_and_keeps_its_speaker(lay_out, tmp_path):
    truth = lay_out("{word}/{speaker}/{take}.wav")
    (tmp_path / "one/theo/0.txt").write_text("0\t0.2\tone\n")
    assert labels(tmp_path) == truth
    assert {take.speaker for take in corpora.load(tmp_path).utterances} == set(SPEAKERS)


def test_a_speaker_named_dev_is_no_split(lay_out, tmp_path):
    truth = lay_out("{speaker}/{word}/{take}.wav")
    (tmp_path / "theo").rename(tmp_path / "Dev")
    assert len(corpora.load(tmp_path).utterances) == len(truth)


def test_label_tracks_in_subfolders_and_a_sitting_without_one(tmp_path):
    for name in "ann/one.wav", "ann/two.wav", "bo/one.wav", "cy/one.wav":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(audio.wav_bytes(audio.from_samples([0.1] * 80_000, 8000)))
    for name in "ann/one.txt", "bo/one.txt":
        (tmp_path / name).write_text("1\t2\tyes\n3\t4\tno\n")
    corpus = corpora.load(tmp_path)
    assert Counter(take.word for take in corpus.utterances) == {"no": 2, "yes": 2}
    assert sum("1 audio file with no labels" in note for note in corpus.notes) == 2


@pytest.mark.parametrize(
    ("pattern", "path", "name"),
    [
        ("{word}_{take}", "turn_on_12", ("turn_on", None)),
        ("{take}_{word}", "12_turn_on", ("turn_on", None)),
        ("{speaker}_{word}_{take}", "ann_turn_on_b", ("turn_on", "ann")),
        ("{word}_{speaker}_{take}", "turn_on_ann_1", ("turn_on", "ann")),
        ("{speaker}/{word}{take}", "ann/yes12", ("yes", "ann")),
        ("{word}/{word}-*", "yes/yes-x", ("yes", None)),
        ("{word}/{word}-*", "yes/no-x", None),
        ("**/{word}/{take}", "a/b/on%2Foff/1", ("on/off", None)),
        ("{word} (+{take})", "yes (+1)", ("yes", None)),
        ("{word}_{take}", "ann/yes_1", None),
    ],
)
def test_what_a_pattern_reads(pattern, path, name):
    assert names([pattern], [path]).get(path) == name


TOKENS = st.text("abé停1", min_size=1, max_size=4)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.permutations(["{word}", "{speaker}", "{take}"]),
    st.lists(st.sampled_from("/_-. "), min_size=2, max_size=2),
    st.lists(TOKENS, min_size=3, max_size=3),
)
def test_a_pattern_reads_back_what_it_writes(fields, gaps, values):
    pattern = f"{fields[0]}{gaps[0]}{fields[1]}{gaps[1]}{fields[2]}"
    path = pattern.format(word=values[0], speaker=values[1], take=values[2])
    assert names([pattern], [path]) == {path: tuple(values[:2])}


@pytest.mark.parametrize("pattern", ["{take}", "{label}_{word}", "{word}{speaker}", "{word", ""])
def test_a_wrong_pattern_is_a_wrong_call(tmp_path, pattern):
    with pytest.raises(ParameterError, match="the pattern"):
        corpora.load(tmp_path, pattern=pattern)


def test_a_pattern_as_typed_and_one_that_fits_nothing(lay_out, tmp_path):
    truth = lay_out("{speaker}/{word}_{take}.wav")
    assert labels(tmp_path, pattern=".\\{speaker}\\{word}_{take}.wav") == truth
    with pytest.raises(CorpusError, match="fits none of its takes, such as 'george/one_0'"):
        corpora.load(tmp_path, pattern="{word}_{take}")
    with pytest.raises(ParameterError, match="needs a folder"):
        corpora.load(DEMO / "train.csv", pattern="{word}")


def test_every_command_takes_a_pattern_and_says_what_it_read(lay_out, tmp_path, capsys):
    root, model = tmp_path / "corpus", tmp_path / "m"
    rate = audio.read(min(lay_out("x_{word}_{speaker}_{take}.wav", root=root))).rate
    (root / "notes.wav").touch()
    pattern = "x_{word}_{speaker}_{take}"
    read = f"'{pattern}': 3 words (one, two, zero), 18 takes, 3 speakers, {rate} Hz"
    for line in (
        ["train", root, "-o", model, "--recipe", "fast"],
        ["evaluate", model, root],
        ["crossval", root, "--recipe", "fast"],
        ["check", root],
        ["adapt", model, root, "-o", model],
        ["add", "commands", root, "-o", tmp_path / "more"],
    ):
        status, _, err = run(capsys, *line, "--pattern", pattern)
        assert status == 0 and read in err and "left out 1 audio file" in err
    out = run(capsys, "evaluate", model, root, "--pattern", pattern, "--json")[1]
    assert json.loads(out)["read"].endswith(read)
    assert recognizer.train(root, "fast", pattern=pattern).words == tuple(sorted(PLAIN))
