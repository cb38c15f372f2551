"""No output replaces anything but our own earlier output, and no kill leaves litter for good."""

import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import python, run
from matplotlib.figure import Figure
from trained import takes, trained

import recognizer
from recognizer import files

WRITERS = {
    "model": "train list.csv --recipe fast -o",
    "smaller model": "remove m go -o",
    "report": "evaluate m list.csv --report",
    "results": "evaluate m list.csv --csv",
    "folds' report": "crossval list.csv --recipe fast --folds 2 --report",
    "folds' results": "crossval list.csv --recipe fast --folds 2 --csv",
    "plot": "inspect m go0.flac --plot",
    "labels": "listen m go0.flac --labels",
}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trained().save("m")
    rows = ["path,word"]
    for number, take in enumerate(takes(["go", "yes"], 4)):
        rows.append(f"{shutil.copy(take.path, f'{take.word}{number}.flac')},{take.word}")
    Path("list.csv").write_text("\n".join(rows))
    return lambda line: run(capsys, *shlex.split(line))


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("kept", ["recording", "manifest", "track", "wav.scp"])
def test_no_output_replaces_a_users_file_whatever_its_name(command, writer, kept):
    content = {
        "recording": Path("yes4.flac").read_bytes(),
        "manifest": "\ufeffpath,word\r\na.wav,yes\r\n".encode(),
        "track": b"0.1\t0.5\tcorrected\n",
        "wav.scp": b"a a.wav\n",
    }[kept]
    Path("real").write_bytes(content)
    Path("out.png").symlink_to("real")
    status, _, err = command(f"{WRITERS[writer]} out.png")
    assert status == 2 and err.startswith("error: out.png: exists") and err.count("\n") == 1
    assert Path("real").read_bytes() == content


@pytest.mark.parametrize("writer", WRITERS)
def test_writing_again_over_an_empty_file_or_our_own_is_easy(command, writer):
    Path(out := "out.txt" if writer == "labels" else "out.svg").touch()
    assert [command(f"{WRITERS[writer]} {out}")[0] for _ in range(2)] == [0, 0]
    assert Path(out).stat().st_size


@pytest.mark.parametrize("writer", ["report", "results", "labels"])
def test_a_corrected_output_is_kept(command, writer):
    command(f"{WRITERS[writer]} out.txt")
    Path("out.txt").write_bytes(corrected := Path("out.txt").read_bytes().replace(b"go", b"no"))
    assert command(f"{WRITERS[writer]} out.txt")[0] == 2
    assert Path("out.txt").read_bytes() == corrected


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_a_plot_replaces_our_own_but_no_other_picture(command, suffix):
    Figure().savefig(f"theirs.{suffix}")
    before = Path(f"theirs.{suffix}").read_bytes()
    assert command(f"{WRITERS['plot']} theirs.{suffix}")[0] == 2
    assert Path(f"theirs.{suffix}").read_bytes() == before
    assert [command(f"inspect m go{n}.flac --plot ours.{suffix}")[0] for n in (0, 1)] == [0, 0]


def test_features_replace_no_array_or_table_of_the_users(command):
    np.save("mine.npy", np.eye(3))
    command("features go0.flac -o mine.csv")
    Path("mine.csv").write_text(edited := Path("mine.csv").read_text() + "checked\n")
    assert [command(f"features go0.flac -o mine.{kind}")[0] for kind in ("npy", "csv")] == [2, 2]
    assert np.load("mine.npy").shape == (3, 3) and Path("mine.csv").read_text() == edited


def test_results_that_serve_as_the_manifest_and_a_model_are_kept(command):
    command("evaluate m list.csv --csv out.csv")
    assert command("evaluate m out.csv --csv out.csv")[0] == 2
    assert command("crossval list.csv --report m")[0] == 2
    assert command("evaluate m list.csv --csv new --report new")[0] == 2


def test_python_is_guarded_too(command):
    report, before = recognizer.evaluate("m", "list.csv"), Path("go0.flac").read_bytes()
    for save in trained().save, report.save_csv, report.save_html:
        with pytest.raises(recognizer.RecognizerError, match=r"go0\.flac: exists"):
            save("go0.flac")
    assert Path("go0.flac").read_bytes() == before


@pytest.mark.parametrize("moment", ["fsync", "replace"])
def test_the_next_write_removes_what_a_kill_left(tmp_path, moment):
    files.write_atomically(tmp_path / "out", b"first")
    code = f"import os, recognizer.files as f; os.{moment} = lambda *_: os._exit(9)\n"
    assert python("-c", code + "f.write_atomically('out', b'second')", cwd=tmp_path).returncode == 9
    assert len(os.listdir(tmp_path)) == 2 and (tmp_path / "out").read_bytes() == b"first"
    files.write_atomically(tmp_path / "other", b"third")
    assert sorted(os.listdir(tmp_path)) == ["other", "out"]


def test_a_living_writers_draft_stays(tmp_path):
    with files.draft(tmp_path, b"slow") as written:
        files.write_atomically(tmp_path / "out", b"quick")
        assert Path(written).read_bytes() == b"slow"
