"""Whatever the studio does to a corpus, `train` then reads what the page shows."""

import hashlib
import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
from conftest import ROOT
from one_voice import one_voice, wav
from studio_client import add, open_studio, takes, train

from recognizer import corpora
from recognizer.errors import CorpusError

WORDS, SPEAKERS = {"one": 1, "four": 4, "seven": 7}, ("george", "jackson", "theo")
LAYOUTS = (
    "{word}/{speaker}/{take}",
    "{word}/{word}_{speaker}_{take}",
    "{word}/{speaker}_nohash_{take}",
    "{word}_{speaker}_{take}",
    "recordings/{word}_{speaker}_{take}",
    "{speaker}/{word}/{take}",
    "{speaker}/{word}_{take}",
    "data/{word}/{speaker}/{take}",
)


@pytest.fixture
def lay_out(real_corpora, tmp_path):
    def lay_out(layout):
        for word, digit in WORDS.items():
            for speaker, take in ((speaker, take) for speaker in SPEAKERS for take in range(3)):
                path = tmp_path / (layout.format(word=word, speaker=speaker, take=take) + ".wav")
                path.parent.mkdir(parents=True, exist_ok=True)
                source = real_corpora / "digits" / "recordings" / f"{digit}_{speaker}_{take}.wav"
                shutil.copy(source, path)
        return tmp_path

    return lay_out


def counts(studio):
    return {word: len(own) for word, own in takes(studio).items()}


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and ".studio" not in path.parts)
    return {path: path.read_bytes() for path in found}


def speakers(folder):
    return {Path(t.path).read_bytes(): t.speaker for t in corpora.load(folder).utterances}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_change_keeps_the_layout_and_the_speakers(lay_out, layout):
    studio = open_studio(folder := lay_out(layout))
    assert counts(studio) == dict.fromkeys(WORDS, 9)
    before, named = files(folder), speakers(folder)
    state = studio.delete("/api/words", params={"word": "four"}).json()
    assert {take.word for take in corpora.load(folder).utterances} == {"one", "seven"}
    open_studio(folder).post(f"/api/deleted/{state['deleted'][0]['id']}/restore")
    assert files(folder) == before

    for old, new in ("one", "One"), ("four", "go/left"):
        assert studio.put("/api/words", params={"word": old, "to": new}).json()["word"] == new
    state = studio.put(f"/api/takes/{takes(studio)['One'][0]}", params={"word": "seven"}).json()
    assert state["deleted"] == [] and speakers(folder) == named
    add(studio, "seven"), add(studio, "yes")
    expected = {"One": 8, "go/left": 9, "seven": 11, "yes": 1}
    assert Counter(take.word for take in corpora.load(folder).utterances) == expected
    assert counts(studio) == counts(open_studio(folder)) == expected


def test_a_pattern_settles_what_names_do_not_and_is_remembered(lay_out):
    folder = lay_out("{word}_{speaker}_{take}")
    for path in list(folder.iterdir()):
        word, speaker, take = path.stem.split("_")
        middle = {"one": "on", "four": "off", "seven": "up"}[word]
        path.rename(folder / f"turn_{middle}_{SPEAKERS.index(speaker)}{take}.wav")
    with pytest.raises(CorpusError, match="--pattern"):
        open_studio(folder)
    expected = {"turn_off": 9, "turn_on": 9, "turn_up": 9}
    assert counts(open_studio(folder, pattern="{word}_{take}")) == expected
    assert counts(open_studio(folder)) == expected


def test_a_table_s_corpus_plays_and_trains_and_is_not_changed(tmp_path):
    rows = ["file_name,label"]
    for take in *one_voice("yes", 2), *one_voice("stop", 2):
        (tmp_path / f"{len(rows)}.wav").write_bytes(wav(take))
        rows.append(f"{len(rows)}.wav,{take.word}")
    (tmp_path / "metadata.csv").write_text("\n".join(rows))
    studio, before = open_studio(tmp_path), files(tmp_path)
    assert train(studio)["model"]["words"] == ["stop", "yes"]
    key = takes(studio)["yes"][0]
    assert studio.get(f"/api/takes/{key}").content == before[tmp_path / "1.wav"]
    for answer in add(studio, "yes"), studio.delete(f"/api/takes/{key}"):
        assert "a table lists this corpus" in answer.json()["error"]
    assert files(tmp_path) == before


def test_other_files_leave_and_return_with_their_word(tmp_path):
    studio = open_studio(tmp_path)
    add(studio, "yes"), add(studio, "stop")
    (tmp_path / "empty").mkdir()
    for name in "yes/.DS_Store", "yes/notes.md", "empty/Thumbs.db":
        (tmp_path / name).write_text(name)
    studio.put("/api/words", params={"word": "yes", "to": "ja"})
    assert (tmp_path / "ja" / "notes.md").read_text() == "yes/notes.md"
    for word in "ja", "empty":
        state = studio.delete("/api/words", params={"word": word}).json()
    assert sorted(os.listdir(tmp_path)) == [".studio", "stop"] and list(takes(studio)) == ["stop"]
    studio.post(f"/api/deleted/{state['deleted'][0]['id']}/restore")
    assert sorted(os.listdir(tmp_path / "ja")) == [".DS_Store", "notes.md", "take-0001.wav"]
    assert studio.put("/api/words", params={"word": "ja", "to": "STOP"}).status_code == 400


@pytest.mark.parametrize("failing", [1, 5, 9, 10, 14, 18])
def test_a_rename_that_fails_midway_changes_nothing(lay_out, monkeypatch, failing):
    studio = open_studio(folder := lay_out("{word}_{speaker}_{take}"))
    before, rename, calls = files(folder), Path.rename, []

    def sometimes(path, target):
        calls.append(path)
        if len(calls) == failing:
            raise PermissionError("in use")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", sometimes)
    assert studio.put("/api/words", params={"word": "one", "to": "uno"}).status_code == 400
    assert files(folder) == before and counts(studio) == dict.fromkeys(WORDS, 9)
    assert studio.get("/api/state").json()["deleted"] == []


def test_a_folder_of_the_first_release_opens_whole(tmp_path):
    """Its ids and its signature are made here as that release made them."""

    def sha256(text):
        return hashlib.sha256(text.encode()).hexdigest()

    ids, own = [], tmp_path / ".studio"
    for take in *one_voice("yes", 2), *one_voice("stop", 1):
        status = (path := corpora.add_take(tmp_path, take.word, wav(take))).stat()
        name = str(path).removeprefix(str(tmp_path))
        ids.append(sha256(ascii((name, status.st_size, status.st_mtime_ns)))[:20])
    corpora.add_take(own / "deleted" / "1700000000000000000", "no", wav(one_voice("no", 1)[0]))
    shutil.copy(ROOT / "tests" / "data" / "format-1.model", own / "words.model")
    (own / "words.json").write_text('["yes", "later", "_unknown_", "stop"]')
    findings = [
        {"kind": "odd", "word": "yes", "take": ids[1], "other": None, "message": "odd"},
        {"kind": "few", "word": "stop", "take": None, "other": None, "message": "few"},
    ]
    outcome = {"findings": findings, "takes": sha256(" ".join(sorted(ids)))}
    (own / "training.json").write_text(json.dumps(outcome))
    for _ in range(2):
        state = (studio := open_studio(tmp_path)).get("/api/state").json()
        assert list(takes(studio)) == ["yes", "later", "stop"] and state["model"]["current"]
        assert [found["take"] for found in state["findings"]] == [takes(studio)["yes"][1], None]
    studio.post(f"/api/deleted/{state['deleted'][0]['id']}/restore")
    assert counts(studio) == {"yes": 2, "later": 0, "stop": 1, "no": 1}
