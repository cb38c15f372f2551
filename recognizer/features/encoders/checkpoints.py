"""Get a Whisper encoder's weights: from the Hugging Face hub by name, or from a folder."""

import json
import os
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from recognizer.errors import ModelError, require
from recognizer.features.encoders import whisper

HUB_MODELS = {"whisper-tiny": 151, "whisper-base": 290}  # With their downloads, in MB.
WEIGHTS, CONFIG = "model.safetensors", "config.json"
MOST_WEIGHTS = 100_000_000  # whisper-small has 73 million in the layers that are used.


def is_downloaded(name: str) -> bool:
    try:
        from huggingface_hub import try_to_load_from_cache
    except ImportError:
        return False
    return isinstance(try_to_load_from_cache(f"openai/{name}", WEIGHTS), str)


def downloaded(name: str) -> Path:
    """Return the folder in the hub's cache. Only what that lacks is asked of the network."""
    hub = require("huggingface_hub", "huggingface_hub", f"the encoder {name}")
    for file in CONFIG, WEIGHTS:
        if not isinstance(path := hub.try_to_load_from_cache(f"openai/{name}", file), str):
            try:
                if file == CONFIG:  # One try: a download would go on trying for half a minute.
                    hub.get_hf_file_metadata(hub.hf_hub_url(f"openai/{name}", file), timeout=5)
                path = hub.hf_hub_download(f"openai/{name}", file)
            except Exception as error:  # Its HTTP library, and so its errors, differ by version.
                cause = str(error).strip().partition("\n")[0] or type(error).__name__
                raise ModelError(
                    f"{name}: cannot download it from the Hugging Face hub ({cause}); "
                    f"connect once, or give a folder with its {WEIGHTS} and {CONFIG}"
                ) from error
    return Path(path).parent


def _read(folder: Path) -> dict[str, np.ndarray]:
    config = json.loads((folder / CONFIG).read_bytes())
    if config["d_model"] != whisper.HEAD_SIZE * config["encoder_attention_heads"]:
        raise ValueError(f"its attention heads are not of size {whisper.HEAD_SIZE}")
    # The very last layers serve the decoder, and tell words apart less well.
    layers = config["encoder_layers"] - config["encoder_layers"] // 6
    if 12 * layers * config["d_model"] ** 2 > MOST_WEIGHTS:
        raise ValueError("it is larger than whisper-small")
    used = "conv1.", "conv2.", "embed_positions.", *(f"layers.{n}." for n in range(layers))
    with safe_open(folder / WEIGHTS, "np") as file:
        names = {key.removeprefix("model.").removeprefix("encoder."): key for key in file.keys()}  # noqa: SIM118
        weights = {n: file.get_tensor(key) for n, key in names.items() if n.startswith(used)}
    if f"layers.{layers - 1}.fc2.bias" not in weights:
        raise ValueError("its encoder's layers are missing")
    positions = round(whisper.LONGEST_SECONDS / whisper.HOP_SECONDS / 2) + 2 * whisper.PAD + 1
    weights["embed_positions.weight"] = weights["embed_positions.weight"][:positions]
    return {name: array.astype(np.float16) for name, array in weights.items()}  # As OpenAI's are.


def whisper_weights(source: str | os.PathLike[str]) -> dict[str, np.ndarray]:
    """Return the layers that a stream uses, of one of ``HUB_MODELS`` or of a folder."""
    folder = downloaded(str(source)) if source in HUB_MODELS else Path(source)
    try:
        return _read(folder)
    except (OSError, SafetensorError, ValueError, LookupError, TypeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ModelError(f"{source}: is not a usable Whisper checkpoint: {cause}") from error
