"""Hidden Markov models and Markov chains. ``docs/hmm.md`` leads from the formulas to these names.

They load on first use, so that recognizing a word pays only for the engine.
"""

lazy from recognizer.models.chains import MarkovChain
lazy from recognizer.models.emissions.base import Categorical, Emissions
lazy from recognizer.models.emissions.composite import Streams
lazy from recognizer.models.emissions.gaussian import Gaussian, GaussianMixture
lazy from recognizer.models.estimation.fitting import fit
lazy from recognizer.models.estimation.gradients import (
    JointFit,
    MLObjective,
    MMIObjective,
    ascend,
    gradient_ml,
    gradient_mmi,
)
lazy from recognizer.models.estimation.learning import Fit, baum_welch, count
lazy from recognizer.models.hmm import HMM, Path, Prediction, Sample
lazy from recognizer.models.topology import Topology, ergodic, left_to_right, parallel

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
