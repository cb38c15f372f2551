"""Gradient steps for the network: orthogonalised momentum (Muon), and Adam for the rest.

Orthogonalising makes every direction of a weight matrix learn at one pace. In the few hundred
steps that training can afford, that leaves far fewer errors than Adam alone.
"""

import numpy as np

MOMENTUM, SQUARES = 0.8, 0.98
WEIGHT_DECAY = 0.03
# Odd polynomials that, in turn, push every singular value in (0, 1] toward 1.
NEWTON_SCHULZ = ((4.08, -6.89, 2.93), (3.95, -6.3, 2.64), (3.74, -5.59, 2.3), (2.88, -3.14, 1.2))


def orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """Return about ``U @ V.T`` of the matrix's singular value decomposition."""
    tall = matrix if len(matrix) >= matrix.shape[1] else matrix.T
    tall = tall * (1 / (np.linalg.norm(tall) + np.float32(1e-9)))
    for linear, cubic, quintic in NEWTON_SCHULZ:
        gram = tall.T @ tall
        factor = cubic * gram + quintic * (gram @ gram)
        factor.flat[:: len(gram) + 1] += linear
        tall = tall @ factor
    return tall if len(matrix) >= matrix.shape[1] else tall.T


class Optimiser:
    """Changes parameters in place. Different parameters may step on different threads."""

    def __init__(
        self, parameters: list[np.ndarray], momentum: float = MOMENTUM, decay: float = WEIGHT_DECAY
    ) -> None:
        self.parameters, self.momentum, self.decay = parameters, momentum, decay
        self.momenta = [np.zeros_like(parameter) for parameter in parameters]
        self.squares = [np.zeros_like(parameter) for parameter in parameters]
        self.steps = 0

    def muon(self, index: int, gradient: np.ndarray, rate: float) -> None:
        momentum = self.momenta[index]
        momentum *= self.momentum
        momentum += gradient
        self.parameters[index] *= 1 - rate * self.decay
        self.parameters[index] -= 2 * rate * orthogonalised(gradient + self.momentum * momentum)

    def adam(self, index: int, gradient: np.ndarray, rate: float, part: np.ndarray | slice) -> None:
        """Step the rows ``part``, which are all that the gradient has."""
        momentum = self.momentum * self.momenta[index][part] + gradient
        squares = SQUARES * self.squares[index][part] + (1 - SQUARES) * gradient * gradient
        self.momenta[index][part], self.squares[index][part] = momentum, squares
        unbiased = (
            (1 - SQUARES**self.steps) ** 0.5 / (1 - self.momentum**self.steps) * (1 - self.momentum)
        )
        self.parameters[index][part] -= rate * unbiased * momentum / (np.sqrt(squares) + 1e-6)
