"""Record what `transformers` makes of one demo clip, for the test of our own Whisper encoder.

It needs `pip install torch transformers`, and uses none of our code.
"""

from pathlib import Path

import numpy as np
import soundfile
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

ROOT = Path(__file__).resolve().parent.parent
CLIP, PAD, FLOOR, PEAK = "corpora/demo/stop_Annie_0.flac", 10, -0.75, 1.25
EVERY = 8  # Of the dimensions, to keep the file small.


def main():
    samples, rate = soundfile.read(ROOT / CLIP, dtype="float32")
    samples = np.pad(samples, rate // 20)[: 320 * (len(samples) // 320 + 5)]
    mel = WhisperFeatureExtractor()(samples, sampling_rate=rate).input_features[0]
    mel = mel[:, : len(samples) // 160] + PEAK - mel.max()
    mel = np.pad(mel, ((0, 0), (PAD, PAD)), constant_values=FLOOR)
    encoder = WhisperModel.from_pretrained("openai/whisper-tiny").encoder.eval()
    # It insists on 30 s, so tell it that this clip is as long as any can be.
    encoder.config.max_source_positions = frames = mel.shape[1] // 2
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(
        encoder.embed_positions.weight[:frames]
    )
    outputs = []
    for layer in encoder.layers[-2:]:
        layer.register_forward_hook(lambda _, __, output: outputs.append(output[0].squeeze(0)))
    with torch.no_grad():
        encoder(torch.from_numpy(mel[None].astype("f")))
        both = torch.hstack([torch.layer_norm(own, own.shape[1:]) for own in outputs])
    np.save(
        ROOT / "tests/data/whisper-tiny.npy", both[PAD // 2 : -PAD // 2, ::EVERY].half().numpy()
    )


if __name__ == "__main__":
    main()
