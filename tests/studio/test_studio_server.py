import time

import numpy as np
import pytest
from fastapi.testclient import TestClient
from one_voice import one_voice, wav

import recognizer
from recognizer import audio, corpora
from recognizer.cli import main
from recognizer.errors import CorpusError
from recognizer.studio.app import create_app, listen_on
from recognizer.studio.guard import MAX_UPLOAD_BYTES

SILENCE = audio.wav_bytes(audio.Audio(np.zeros(8000), 8000))


def open_studio(folder):
    return TestClient(create_app(folder, "fast", jobs=1), base_url="http://127.0.0.1:8737")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "corpus"


@pytest.fixture
def studio(folder):
    return open_studio(folder)


def add(studio, word, take=None, **query):
    take = take or one_voice("yes", 1)[0]
    return studio.post("/api/takes", params={"word": word, **query}, content=wav(take))


def takes(studio):
    words = studio.get("/api/state").json()["words"]
    return {entry["word"]: [take["id"] for take in entry["takes"]] for entry in words}


def train(studio):
    status = studio.post("/api/training").json()
    while status["running"]:
        time.sleep(0.02)
        status = studio.get("/api/training").json()
    return studio.get("/api/state").json()


def test_words_without_a_usable_take_block_nothing_and_work_survives_a_restart(studio, folder):
    studio.post("/api/words", params={"word": "later"})
    for word in "yes", "stop":
        for take in one_voice(word, 3):
            add(studio, word, take)
    assert recognizer.train(folder, "fast").words == ("stop", "yes")
    corpora.add_take(folder, "hush", SILENCE)
    state = train(studio)
    assert state["model"] == {"words": ["stop", "yes"], "takes": 6, "current": True}
    assert [f["take"] for f in state["findings"]] == [*takes(studio)["hush"], None]

    again = open_studio(folder)
    assert again.get("/api/state").json() == state
    assert list(takes(again)) == ["later", "yes", "stop", "hush"]
    heard = again.post("/api/recognize", content=wav(one_voice("stop", 1, seed=1)[0])).json()
    assert [candidate["word"] for candidate in heard["candidates"]] == ["stop", "yes"]
    (folder.parent / "got.model").write_bytes(again.get("/api/model").content)
    assert recognizer.load(folder.parent / "got.model").words == ("stop", "yes")
    assert not add(again, "later").json()["model"]["current"]


def test_a_failed_training_says_why_and_keeps_the_model(studio):
    assert "no model yet" in studio.get("/api/model").json()["error"]
    add(studio, "yes")
    train(studio)
    studio.delete("/api/words", params={"word": "yes"})
    state = train(studio)
    assert state["training"]["error"] == "record a take of a word first"
    assert state["model"]["words"] == ["yes"]


def test_a_deleted_take_comes_back_even_when_its_name_is_used_again(studio, folder):
    first, second = one_voice("yes", 2)
    add(studio, "yes", first)
    (key,) = takes(studio)["yes"]
    (deleted,) = studio.delete(f"/api/takes/{key}").json()["deleted"]
    assert takes(studio) == {"yes": []}
    assert not (folder / "yes").exists()
    add(studio, "yes", second)
    assert studio.delete(f"/api/takes/{key}").status_code == 404

    studio = open_studio(folder)
    assert studio.post(f"/api/deleted/{deleted['id']}/restore").json()["deleted"] == []
    played = [studio.get(f"/api/takes/{key}").content for key in takes(studio)["yes"]]
    assert played == [wav(second), wav(first)]
    assert studio.post(f"/api/deleted/{deleted['id']}/restore").status_code == 404


def test_a_removed_word_comes_back_with_its_speakers(studio, folder):
    add(studio, "yes")
    corpora.add_take(folder / "yes", "ann", wav(one_voice("yes", 1)[0]))
    before = corpora.load(folder).utterances
    state = studio.delete("/api/words", params={"word": "yes"}).json()
    assert state["words"] == []
    studio.post(f"/api/deleted/{state['deleted'][0]['id']}/restore")
    assert corpora.load(folder).utterances == before


@pytest.mark.parametrize("upload", [SILENCE, b"not audio", b""], ids=["silent", "text", "empty"])
def test_a_failed_redo_keeps_the_old_take(studio, upload):
    add(studio, "yes")
    (key,) = takes(studio)["yes"]
    answer = studio.post("/api/takes", params={"word": "yes", "replaces": key}, content=upload)
    assert answer.status_code == 400
    assert takes(studio) == {"yes": [key]}
    assert len(add(studio, "yes", replaces=key).json()["deleted"]) == 1
    assert len(set(takes(studio)["yes"]) - {key}) == len(takes(studio)["yes"]) == 1


@pytest.mark.parametrize("word", ["..", "../out", "/out", "a\\b", ".studio", "CON", "نعم", "a\0b"])
def test_any_word_stays_a_word_inside_the_corpus(studio, folder, word):
    assert add(studio, word).status_code == 200
    assert [take.word for take in corpora.load(folder).utterances] == [word]
    assert studio.delete("/api/words", params={"word": word}).json()["deleted"][0]["word"] == word
    assert list(folder.parent.iterdir()) == [folder]


def test_impossible_words_are_refused_and_case_makes_no_new_one(studio):
    for word in " ", "x" * 300:
        assert studio.post("/api/words", params={"word": word}).status_code == 400
    for word in "Yes", " yes ":
        assert studio.post("/api/words", params={"word": word}).json()["word"] == "Yes"
    assert takes(studio) == {"Yes": []}


def test_nothing_is_changed_through_a_link_out_of_the_corpus(studio, folder):
    outside = corpora.add_take(folder.parent, "elsewhere", SILENCE)
    (folder / "yes").symlink_to(outside.parent)
    assert add(studio, "yes").status_code == 400
    assert studio.delete("/api/words", params={"word": "yes"}).status_code == 400
    assert list(outside.parent.iterdir()) == [outside]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "studio.example"},
        {"Host": "localhost.example:8737"},
        {"Origin": "http://studio.example"},
        {"Origin": "http://127.0.0.1:8738"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_sites_are_refused(studio, headers):
    assert studio.get("/api/state", headers=headers).status_code == 403
    assert studio.post("/api/words", params={"word": "x"}, headers=headers).status_code == 403
    assert takes(studio) == {}


def test_uploads_are_limited(studio):
    for upload, status in (bytes(MAX_UPLOAD_BYTES + 1), 413), (iter([SILENCE]), 411):
        assert studio.post("/api/takes?word=x", content=upload).status_code == status


def test_only_the_page_is_served(studio):
    assert "default-src 'self'" in studio.get("/").headers["content-security-policy"]
    for path in "/app.py", "/docs", "/openapi.json":
        assert studio.get(path).status_code == 404


def test_a_corpus_that_takes_cannot_be_added_to_is_refused(folder):
    take = corpora.add_take(folder, "yes", SILENCE)
    with pytest.raises(CorpusError, match="not a folder"):
        create_app(take)
    (folder / "metadata.csv").write_text("file_name,label\nyes/take-0001.wav,yes\n")
    with pytest.raises(CorpusError, match="audiofolder layout"):
        create_app(folder)


def test_it_binds_to_loopback_and_names_a_busy_port(folder, capsys):
    with listen_on(0) as listener:
        host, port = listener.getsockname()
        with pytest.raises(SystemExit, match="1"):
            main(["studio", str(folder), "--no-browser", "--port", str(port)])
    assert host == "127.0.0.1"
    assert capsys.readouterr().err.startswith(f"error: port {port}: ")
