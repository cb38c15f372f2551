"""The settings of training, and the two named recipes."""

import os
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from recognizer import fitted
from recognizer.errors import ParameterError
from recognizer.features.augment import Augmentation
from recognizer.features.encoders.checkpoints import HUB_MODELS
from recognizer.features.settings import FrontEnd

BUILT_IN, NONE = "built-in", "none"
NETWORK_EPOCHS = 8
STRONG = Augmentation()
# Gaussians cannot learn to ignore a change as the network does, so theirs are smaller.
MILD = Augmentation(
    warp=0.07,
    formants=0.03,
    rhythm=0.3,
    channel_db=2.5,
    wobble_db=1,
    expansion=0.15,
    noise_share=0.5,
    snr_db=(0, 35),
    band_limit_share=0.25,
    cropped_share=0.3,
    clipped_share=0.15,
    trimmed_share=0.35,
)
# Only what happens to a recording, and not to a voice: silence around it, a line and a codec.
SURROUNDINGS = Augmentation.none(
    noise_share=0.7, snr_db=(20, 50), band_limit_share=0.5, codec_share=0.35, padded_share=0.6
)

# A loud room. These give states Gaussians of their own for noise, which is what listening needs.
NOISY = Augmentation.none(noise_share=1, snr_db=(0, 12))


@dataclass(frozen=True)
class Recipe:
    """The defaults are the accurate recipe. ``None`` sizes from the data."""

    name: str = "accurate"
    states: int | None = None
    mixtures: int | None = None
    seed: int = 0
    copies: float = 0.5  # Changed copies of each take, for the Gaussians of the MFCCs.
    extra_copies: int = 500  # Shared among all the takes, so they matter where takes are few.
    mmi: bool = True
    encoder: str = BUILT_IN  # Or NONE, a Whisper's name, or a folder that holds one.
    # Zero leaves out the learned stream. By default only a model without an encoder has it.
    network_epochs: float | None = None
    augmentation: Augmentation = STRONG  # For the network.
    impostor_share: float = 0.25  # Made-up other words that the network sees, for each take.

    def __post_init__(self) -> None:
        object.__setattr__(self, "mmi", bool(self.mmi))
        names, given = (BUILT_IN, NONE, *HUB_MODELS), self.encoder
        if not isinstance(given, str | os.PathLike) or not (given in names or os.path.isdir(given)):
            raise ParameterError(f"no encoder {given!r}; give {', '.join(names)} or a folder")
        if given not in names:  # A path stays one, whatever the folder is called.
            object.__setattr__(self, "encoder", os.path.abspath(given))
        for name, least in ("states", 1), ("mixtures", 1), ("seed", 0):
            if (value := getattr(self, name)) is None:
                continue
            if not isinstance(value, Integral) or int(value) < least:
                raise ParameterError(f"{name} must be a whole number from {least}, not {value!r}")
            object.__setattr__(self, name, int(value))  # JSON cannot hold numpy's integers.

    @property
    def epochs(self) -> float:
        if self.network_epochs is None:
            return NETWORK_EPOCHS if self.encoder == NONE else 0
        return self.network_epochs

    @property
    def has_whisper(self) -> bool:
        return self.encoder not in (BUILT_IN, NONE)

    def front_end(self, features: FrontEnd | str | os.PathLike[str]) -> FrontEnd:
        """Return the front end, with what the encoder needs where the user has not chosen."""
        # Whisper makes half as many errors again on other bands than its own.
        own = FrontEnd.load("whisper" if self.has_whisper and features == "default" else features)
        if self.encoder == NONE or own.pause_seconds:
            return own
        return replace(own, pause_seconds=fitted.ENCODER_PAUSE_SECONDS)

    @classmethod
    def named(cls, recipe: str | Recipe, **changes: Any) -> Recipe:
        """Return a recipe with the changes that are not None."""
        if isinstance(recipe, str) and recipe not in RECIPES:
            raise ParameterError(f"no recipe {recipe!r}; there are {' and '.join(RECIPES)}")
        given = {name: value for name, value in changes.items() if value is not None}
        return replace(RECIPES[recipe] if isinstance(recipe, str) else recipe, **given)


RECIPES = {
    "fast": Recipe("fast", copies=0, extra_copies=150, mmi=False, encoder=NONE, network_epochs=0),
    "accurate": Recipe(),
}
