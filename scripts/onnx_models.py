"""Run openWakeWord's embedding and Piper's voices in a process of their own.

Both need onnxruntime, which has no build for Python 3.15. Set ONNX_PYTHON to a Python 3.14 that has
`pip install piper-tts` and `pip install --no-deps openwakeword==0.4.0`, which holds its models.
"""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

WINDOWS, WINDOW_FRAMES, STEP_FRAMES = 8, 76, 8


@cache
def _process():
    python = os.environ.get("ONNX_PYTHON", sys.executable)
    return subprocess.Popen([python, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _send(value, stream):
    pickle.dump(value, stream)
    stream.flush()


def call(function, *arguments):
    """Return what a function of this file gives in that process."""
    _send((function.__name__, arguments), _process().stdin)
    return pickle.load(_process().stdout)


@cache
def _session(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def _embedding(samples):
    folder = Path(find_spec("openwakeword").origin).parent / "resources" / "models"
    mel, network = (_session(folder / f"{n}.onnx") for n in ("melspectrogram", "embedding_model"))
    size = 160 * (WINDOW_FRAMES + STEP_FRAMES * WINDOWS)
    middle = int(np.average(np.arange(len(samples)), weights=samples.astype(float) ** 2))
    around = np.pad(samples * (10000 / np.abs(samples).max()), size // 2)[middle:][:size]
    frames = mel.run(None, {"input": around[None].astype("f")})[0].squeeze() / 10 + 2
    windows = np.array([frames[n * STEP_FRAMES :][:WINDOW_FRAMES] for n in range(WINDOWS)])
    return network.run(None, {"input_1": windows[..., None]})[0].ravel()


def embeddings(clips):
    """Return, for each clip at 16 kHz, those of eight windows around its word, side by side."""
    return list(map(_embedding, clips))


@cache
def _voice(path):
    from piper_tts import PiperVoice

    voice = PiperVoice.load(path)
    voice.session = _session(path)
    return voice


def spoken(path, text, length_scale):
    """Return the samples and rate of a Piper voice."""
    from piper_tts import SynthesisConfig

    chunk = next(iter(_voice(path).synthesize(text, SynthesisConfig(length_scale=length_scale))))
    return chunk.audio_float_array, chunk.sample_rate


if __name__ == "__main__":
    with suppress(EOFError):
        while True:
            name, arguments = pickle.load(sys.stdin.buffer)
            _send(globals()[name](*arguments), sys.stdout.buffer)
