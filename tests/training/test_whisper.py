"""`--encoder`: Whisper by name and from a folder, and what each failure says."""

import json
import socket

import numpy as np
import pytest
import safetensors.numpy
from commands import python
from trained import RATE, accuracy, said, takes

import recognizer
from recognizer.errors import ModelError

THREE = "go", "left", "yes"


def made_up(folder, width=64, **changes):
    """Write a checkpoint of random weights, laid out as `transformers` saves one."""
    rng, shapes = np.random.default_rng(0), {"conv1": (width, 80, 3), "conv2": (width, width, 3)}
    parts = {f"self_attn.{name}_proj": (width, width) for name in ("q", "k", "v", "out")}
    parts |= {"fc1": (4 * width, width), "fc2": (width, 4 * width)}
    parts |= {"self_attn_layer_norm": (width,), "final_layer_norm": (width,)}
    shapes |= {f"layers.{n}.{name}": shape for n in range(2) for name, shape in parts.items()}
    tensors = {"encoder.embed_positions.weight": np.zeros((1500, width), "f")}
    for name, shape in shapes.items():
        tensors[f"encoder.{name}.weight"] = rng.normal(0, 0.1, shape).astype("f")
        tensors[f"encoder.{name}.bias"] = np.zeros(shape[0], "f")
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    config = {"d_model": width, "encoder_attention_heads": 1, "encoder_layers": 2} | changes
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def test_a_named_whisper_is_its_folder_and_the_model_needs_neither(whisper_tiny, tmp_path):
    named, local = (
        recognizer.train(takes(THREE, 2), encoder=e) for e in ("whisper-tiny", whisper_tiny)
    )
    assert named.recognize(said("go"), RATE) == local.recognize(said("go"), RATE)
    assert accuracy(named, takes(THREE, part="test")) >= 0.9
    assert str(whisper_tiny).encode() not in local.to_bytes()
    named.save(tmp_path / "m")
    code = "import sys, recognizer; print(recognizer.load(sys.argv[1]).recognize(sys.argv[2]).word)"
    code += "; assert 'huggingface_hub' not in sys.modules"
    done = python(
        "-c", code, tmp_path / "m", takes(["yes"])[0].path, env={"HF_HOME": str(tmp_path)}
    )
    assert (done.returncode, done.stdout.split()) == (0, [b"yes"])


def test_any_whisper_in_a_folder_trains_changes_and_takes_long_clips(tmp_path):
    model = recognizer.train(takes(THREE, 3), encoder=made_up(tmp_path))
    model = recognizer.adapt(recognizer.add(model, takes(["stop"], 3)), takes(["go"], 4))
    model.save(tmp_path / "m")
    model = recognizer.load(tmp_path / "m")
    assert list(model.acoustics.streams) == ["mfcc", "encoder", "whisper"]
    assert accuracy(model, takes(model.words, 3)) == 1
    assert "several" in model.recognize(np.tile(said("left"), 40), RATE).reason


@pytest.mark.parametrize(
    ("changes", "damage", "cause"),
    [
        ({}, lambda folder: (folder / "config.json").unlink(), "config.json"),
        ({}, lambda folder: (folder / "config.json").write_text("{}"), "lacks 'd_model'"),
        ({}, lambda folder: (folder / "model.safetensors").write_text("<html>"), "header"),
        ({"encoder_layers": 3}, str, "layers are missing"),
        ({"encoder_attention_heads": 2}, str, "heads"),
        ({"d_model": 1024, "encoder_attention_heads": 16, "encoder_layers": 24}, str, "larger"),
    ],
)
def test_an_unusable_folder_is_named_with_the_cause(tmp_path, changes, damage, cause):
    damage(made_up(tmp_path, **changes))
    with pytest.raises(ModelError, match=cause) as caught:
        recognizer.train(takes(THREE, 1), encoder=tmp_path)
    assert str(caught.value).startswith(f"{tmp_path}: ")


def test_no_network_is_one_line_and_only_a_whisper_needs_one(tmp_path):
    (tmp_path / "m.csv").write_text(
        "\n".join(["path,word", *(f"{t.path},{t.word}" for t in takes(THREE, 1))])
    )
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Ours, and not listening.
        hub = {
            "HF_HUB_CACHE": str(tmp_path),
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
        }
        command = "-m", "recognizer", "train", tmp_path / "m.csv", "-o", tmp_path / "m"
        failed = python(*command, "--encoder", "whisper-base", env=hub)
        (line,) = failed.stderr.decode().splitlines()
        assert failed.returncode == 1 and "whisper-base: cannot download" in line
        assert not (tmp_path / "m").exists()
        assert python(*command, env=hub).returncode == 0
