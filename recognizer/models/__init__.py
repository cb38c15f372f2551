"""Hidden Markov models and Markov chains. ``docs/hmm.md`` leads from the formulas to these names.

They load on first use, so that recognizing a word pays only for the engine.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recognizer.models.chains import MarkovChain
    from recognizer.models.emissions.base import Categorical, Emissions
    from recognizer.models.emissions.composite import Streams
    from recognizer.models.emissions.gaussian import Gaussian, GaussianMixture
    from recognizer.models.estimation.fitting import fit
    from recognizer.models.estimation.gradients import (
        JointFit,
        MLObjective,
        MMIObjective,
        ascend,
        gradient_ml,
        gradient_mmi,
    )
    from recognizer.models.estimation.learning import Fit, baum_welch, count
    from recognizer.models.hmm import HMM, Path, Prediction, Sample
    from recognizer.models.topology import Topology, ergodic, left_to_right, parallel

__all__ = [
    "HMM",
    "Categorical",
    "Emissions",
    "Fit",
    "Gaussian",
    "GaussianMixture",
    "JointFit",
    "MLObjective",
    "MMIObjective",
    "MarkovChain",
    "Path",
    "Prediction",
    "Sample",
    "Streams",
    "Topology",
    "ascend",
    "baum_welch",
    "count",
    "ergodic",
    "fit",
    "gradient_ml",
    "gradient_mmi",
    "left_to_right",
    "parallel",
]

_MODULES = {
    "chains": ("MarkovChain",),
    "emissions.composite": ("Streams",),
    "emissions.base": ("Categorical", "Emissions"),
    "estimation.fitting": ("fit",),
    "emissions.gaussian": ("Gaussian", "GaussianMixture"),
    "estimation.gradients": (
        "JointFit",
        "MLObjective",
        "MMIObjective",
        "ascend",
        "gradient_ml",
        "gradient_mmi",
    ),
    "hmm": ("HMM", "Path", "Prediction", "Sample"),
    "estimation.learning": ("Fit", "baum_welch", "count"),
    "topology": ("Topology", "ergodic", "left_to_right", "parallel"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
