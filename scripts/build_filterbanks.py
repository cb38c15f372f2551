"""Have librosa make the presets' filterbanks at the usual rates, into features/."""

from dataclasses import replace

import safetensors.numpy

from recognizer import FrontEnd, shipped
from recognizer.features.filterbank import READY_MADE, key_of, librosa_filters

RATES = 8000, 16000


def filterbanks():
    tensors = {}
    for preset in map(FrontEnd.load, shipped.names("features", ".toml")):
        for front_end in (replace(preset, rate=preset.rate or rate) for rate in RATES):
            weights, hz = librosa_filters(front_end)
            tensors |= {f"{key_of(front_end)} weights": weights, f"{key_of(front_end)} hz": hz}
    return tensors


if __name__ == "__main__":
    safetensors.numpy.save_file(filterbanks(), shipped.folder("features") / READY_MADE)
