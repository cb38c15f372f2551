import shutil

import numpy as np
import pytest
from one_voice import one_voice, wav
from studio_client import add, open_studio, takes, train, tried

import recognizer
from recognizer import audio, corpora
from recognizer.cli import main
from recognizer.errors import CorpusError
from recognizer.features.encoders.checkpoints import HUB_MODELS
from recognizer.studio.app import create_app, listen_on
from recognizer.studio.guard import MAX_UPLOAD_BYTES

SILENCE = audio.wav_bytes(audio.Audio(np.zeros(8000), 8000))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "corpus"


@pytest.fixture
def studio(folder):
    return open_studio(folder)


def test_words_without_a_usable_take_block_nothing_and_work_survives_a_restart(studio, folder):
    studio.post("/api/words", params={"word": "later"})
    for word in "yes", "stop":
        for take in one_voice(word, 3):
            add(studio, word, take)
    assert recognizer.train(folder, "fast").words == ("stop", "yes")
    corpora.add_take(folder, "hush", SILENCE)
    state = train(studio)
    trained = {"words": ["stop", "yes"], "takes": 6, "current": True, "encoder": "built-in"}
    assert state["model"] == trained
    assert [f["take"] for f in state["findings"]] == [*takes(studio)["hush"], None]

    again = open_studio(folder)
    assert again.get("/api/state").json() == state
    assert list(takes(again)) == ["later", "yes", "stop", "hush"]
    assert [answer["word"] for answer in tried(again, one_voice("stop", 1, seed=1)[0])] == ["stop"]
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
    assert takes(studio) == {}
    studio.post(f"/api/deleted/{state['deleted'][0]['id']}/restore")
    assert corpora.load(folder).utterances == before


@pytest.mark.parametrize("upload", [SILENCE, b"not audio", b""], ids=["silent", "text", "empty"])
def test_a_failed_redo_keeps_the_old_take(studio, upload):
    add(studio, "yes")
    (key,) = takes(studio)["yes"]
    answer = studio.post("/api/takes", params={"word": "yes", "replaces": key}, content=upload)
    assert answer.status_code == 422
    assert takes(studio) == {"yes": [key]}
    assert len(add(studio, "yes", replaces=key).json()["deleted"]) == 1
    assert len(set(takes(studio)["yes"]) - {key}) == len(takes(studio)["yes"]) == 1


@pytest.mark.parametrize("word", ["..", "../out", "/out", "a\\b", ".studio", "CON", "نعم", "a\0b"])
def test_any_word_stays_a_word_inside_the_corpus(studio, folder, word):
    assert add(studio, word).status_code == 200
    assert [take.word for take in corpora.load(folder).utterances] == [word]
    (deleted,) = studio.delete("/api/words", params={"word": word}).json()["deleted"]
    assert deleted["takes"][0]["word"] == word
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


def test_a_file_is_no_corpus(folder):
    with pytest.raises(CorpusError, match="not a folder"):
        create_app(corpora.add_take(folder, "yes", SILENCE))


def test_a_take_that_is_sent_again_is_saved_once(studio):
    for _ in range(2):
        assert add(studio, "yes", once="a").status_code == 200
    assert len(takes(studio)["yes"]) == 1


def test_a_finding_lasts_as_long_as_what_it_is_about(studio, folder):
    first, *rest = one_voice("yes", 3)
    for take in first, first, *rest:
        add(studio, "yes", take)
    add(studio, "stop", one_voice("stop", 1)[0])

    def kinds(answer):
        return [finding["kind"] for finding in answer.json()["findings"]]

    train(studio)
    assert kinds(studio.get("/api/state")) == ["duplicate", "few"]
    copy = shutil.copytree(folder, folder.parent / "copy", copy_function=shutil.copy)
    copied = open_studio(copy).get("/api/state")
    assert kinds(copied) == ["duplicate", "few"] and copied.json()["model"]["current"]
    assert kinds(add(studio, "stop", one_voice("stop", 1, seed=1)[0])) == ["duplicate"]
    assert kinds(studio.delete(f"/api/takes/{takes(studio)['yes'][0]}")) == []


def test_strictness_changes_the_model_at_once_and_does_not_pile_up(studio, folder):
    add(studio, "yes")
    train(studio)

    def odds():
        threshold = recognizer.load(folder / ".studio" / "words.model").decision.threshold
        return threshold / (1 - threshold)

    usual = odds()
    for value, factor in ("strict", 4), ("strict", 4), ("loosest", 1 / 16), ("usual", 1):
        open_studio(folder).put("/api/settings/strictness", params={"value": value})
        assert odds() == pytest.approx(factor * usual, rel=0.01)
    studio.put("/api/settings/strictness", params={"value": "loose"})
    train(studio)
    assert odds() == pytest.approx(usual / 4, rel=0.01)
    assert studio.put("/api/settings/encoder", params={"value": "/etc"}).status_code == 400


def test_whisper_can_be_chosen(folder, whisper_tiny):
    studio = open_studio(folder, "accurate")
    for take in one_voice("yes", 2):
        add(studio, "yes", take)
    state = studio.put("/api/settings/encoder", params={"value": "whisper-tiny"}).json()
    assert state["downloads"]["whisper-tiny"] == 0
    size = (whisper_tiny / "model.safetensors").stat().st_size
    assert HUB_MODELS["whisper-tiny"] == round(size / 1e6)
    assert train(studio)["model"]["encoder"] == "whisper-tiny"
    assert "whisper" in recognizer.load(folder / ".studio" / "words.model").acoustics.streams
    assert [answer["word"] for answer in tried(studio, one_voice("yes", 1, seed=1)[0])] == ["yes"]


def test_a_damaged_model_is_named_and_then_replaced(studio, folder):
    add(studio, "yes")
    (folder / ".studio" / "words.model").write_bytes(b"x" * 100)
    studio = open_studio(folder)
    assert studio.get("/api/state").json()["damage"] == "is not a model, or is cut short"
    assert train(studio)["damage"] is None


def test_it_binds_to_loopback_and_names_a_busy_port(folder, capsys):
    with listen_on(0) as listener:
        host, port = listener.getsockname()
        with pytest.raises(SystemExit) as exited:
            main(["studio", str(folder), "--no-browser", "--port", str(port)])
    assert exited.value.code == 1
    assert host == "127.0.0.1"
    assert capsys.readouterr().err.startswith(f"error: port {port}: ")
