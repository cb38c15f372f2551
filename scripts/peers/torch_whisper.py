"""The layers of whisper-base that our stream uses, in PyTorch, on clips that are not padded.

As a program, it encodes the WAV files that it is given. It needs torch and transformers.
"""

import sys

import soundfile
import torch
from torch.nn.functional import gelu
from transformers import WhisperFeatureExtractor, WhisperModel

NAME, LAYERS = "openai/whisper-base", 5


class Encoder:
    def __init__(self):
        torch.set_num_threads(1)
        self.network = WhisperModel.from_pretrained(NAME).encoder.eval()
        self.extractor = WhisperFeatureExtractor()

    @torch.inference_mode()
    def __call__(self, samples):
        """Return the last layer's frames of samples at 16 kHz."""
        options = {"sampling_rate": 16000, "padding": "longest", "return_tensors": "pt"}
        mel, own = self.extractor(samples, **options).input_features, self.network
        x = gelu(own.conv2(gelu(own.conv1(mel)))).permute(0, 2, 1)
        x = x + own.embed_positions.weight[: x.shape[1]]
        for layer in own.layers[:LAYERS]:
            x = layer(x, None)
        return x[0]


if __name__ == "__main__":
    encoder = Encoder()
    for path in sys.argv[1:]:
        print(path, *encoder(soundfile.read(path, dtype="float32")[0]).shape)
