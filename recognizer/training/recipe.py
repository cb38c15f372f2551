"""The settings of training, and the two named recipes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from recognizer.errors import ParameterError
from recognizer.features.augment import Augmentation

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
    network_epochs: float = 8  # Zero leaves out the learned stream.
    augmentation: Augmentation = STRONG  # For the network.
    impostor_share: float = 0.25  # Made-up other words that the network sees, for each take.

    def __post_init__(self) -> None:
        object.__setattr__(self, "mmi", bool(self.mmi))
        for name, least in ("states", 1), ("mixtures", 1), ("seed", 0):
            if (value := getattr(self, name)) is None:
                continue
            if not isinstance(value, Integral) or int(value) < least:
                raise ParameterError(f"{name} must be a whole number from {least}, not {value!r}")
            object.__setattr__(self, name, int(value))  # JSON cannot hold numpy's integers.

    @classmethod
    def named(cls, recipe: str | Recipe, **changes: Any) -> Recipe:
        """Return a recipe with the changes that are not None."""
        if isinstance(recipe, str) and recipe not in RECIPES:
            raise ParameterError(f"no recipe {recipe!r}; there are {' and '.join(RECIPES)}")
        given = {name: value for name, value in changes.items() if value is not None}
        return replace(RECIPES[recipe] if isinstance(recipe, str) else recipe, **given)


RECIPES = {
    "fast": Recipe("fast", copies=0, extra_copies=150, mmi=False, network_epochs=0),
    "accurate": Recipe(),
}
