"""Train the built-in encoder's network. PyTorch gives the gradients, and only here."""

from typing import NamedTuple

import numpy as np
import torch
from common import say
from torch.nn import functional

from encoder.variation import BUSY, QUIET, SILENCE, UNKNOWN, Batches, Room
from recognizer.features.encoders import small
from recognizer.training.optimiser import Optimiser

FILTERS, WIDTH, INNER = (32, 64), 192, 256
CLIPS, MOMENTUM, WEIGHT_DECAY = 96, 0.9, 0.05
SILENCE_WEIGHT = 0.3
RANKING_WEIGHT, TEMPERATURE, GROUPS = 0.5, 0.1, 2
# How much more often than its length a source is heard: more for many voices, less for few words.
EMPHASIS = {"an4": 1.5, "orders": 2, "ktuberling": 1.5, "qabcs": 1.5, "hedgewars": 1.5}
EMPHASIS |= {"phrases": 0.5, "flite": 0.5, "gcin": 0.6, "asterisk": 0.7, "tuxpaint": 0.8}
LEAST_FRAMES = 45  # A shorter piece is drawn as often as one of this length.


class Round(NamedTuple):
    name: str
    steps: int
    peak_rate: float
    room: Room


ROUNDS = Round("quiet", 5800, 0.012, QUIET), Round("busy", 5000, 0.007, BUSY)


def random_weights(bands, outputs):
    shapes, places, channels = {}, bands, len(small.PATCH)
    for index, ((size, stride), filters) in enumerate(zip(small.SLIDING, FILTERS, strict=True)):
        shapes[f"sliding.{index}"] = size * channels, filters, 1.4
        places, channels = len(small.windows(places, size, stride)), filters
    shapes["joining"] = places * channels, WIDTH, 1
    for index, offsets in enumerate(small.BLOCKS):
        shapes[f"blocks.{index}.up"] = len(offsets) * WIDTH, INNER, 1.4
        shapes[f"blocks.{index}.down"] = INNER, WIDTH, 0.3
    shapes["head"], weights = (WIDTH, outputs, 0.5), {}
    for name, (inputs, size, gain) in shapes.items():
        weights[f"{name}.weight"] = torch.randn(inputs, size) * gain / inputs**0.5
        weights[f"{name}.bias"] = torch.zeros(size)
    return {name: tensor.numpy() for name, tensor in weights.items()}


def forward(weights, patches, steps):
    """``small.encoded`` and then the head, in a form that has gradients."""

    def layer(x, name):
        return functional.linear(x, weights[f"{name}.weight"].T, weights[f"{name}.bias"])

    x = torch.from_numpy(np.ascontiguousarray(patches))
    for index, (size, stride) in enumerate(small.SLIDING):
        reach = x.shape[1] - size + 1
        x = torch.cat([x[:, at : at + reach : stride] for at in range(size)], 2)
        x = layer(x, f"sliding.{index}").relu_()
    x = layer(x.flatten(1), "joining")
    for index, offsets in enumerate(small.BLOCKS):
        rows = torch.from_numpy(steps.window(offsets, False).ravel() % (len(x) + 1))
        spliced = torch.cat([x, x.new_zeros(1, WIDTH)]).index_select(0, rows).view(len(x), -1)
        x = x + layer(layer(spliced, f"blocks.{index}.up").relu_(), f"blocks.{index}.down")
    return functional.normalize(layer(x, "head"), dim=1)


def loss_of(outputs, targets, known):
    """Point as the target does, and rank the other frames, the teacher's and our own, as it does.

    Pointing alone is content with the average of like sounds, and those are what words differ by.
    """
    weights = known * (1 - (1 - SILENCE_WEIGHT) * targets[:, -1])
    pointing = ((1 - (outputs * targets).sum(1)) * weights).sum() / weights.sum()
    spoken = torch.nonzero(weights > 0.9)[:, 0]
    groups = spoken[: len(spoken) // GROUPS * GROUPS].view(-1, GROUPS).T
    ours, theirs = outputs[groups], targets[groups]
    scaled, wanted = ours / TEMPERATURE, (theirs / TEMPERATURE) @ theirs.mT
    itself = -50 * torch.eye(groups.shape[1])
    ranking = sum(
        functional.cross_entropy(scores.flatten(0, 1), goal.softmax(2).flatten(0, 1))
        for scores, goal in (
            (scaled @ theirs.mT, wanted),
            (torch.baddbmm(itself, scaled, ours.mT), wanted + itself),
        )
    )
    return pointing + RANKING_WEIGHT * ranking


def train(speech, targets, no_speech, plan, earlier, keep):
    """Go on from the ``earlier`` weights, if any. Call ``keep`` now and then, and at the end."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    chances = [np.maximum(s.ragged.lengths, LEAST_FRAMES) * EMPHASIS.get(s.name, 1) for s in speech]
    batches = Batches(speech, chances, no_speech, plan.room, seed=ROUNDS.index(plan))
    size, steps, losses = targets[0].shape[1], plan.steps, []
    arrays = earlier or random_weights(len(batches.narrow), size)
    weights = {name: torch.from_numpy(array).requires_grad_() for name, array in arrays.items()}
    optimiser = Optimiser(list(arrays.values()), MOMENTUM, WEIGHT_DECAY)
    shares = np.interp(np.arange(steps) / steps, [0, 0.01, 0.2, 1], [0.1, 1, 1, 0])
    for rate in plan.peak_rate * shares:
        patches, ragged, rows = batches.batch(pieces := batches.draw(CLIPS))
        own = (targets[source][at.clip(0)] for (source, _), at in zip(pieces, rows, strict=True))
        wanted, rows = np.concatenate(list(own)).astype("f"), np.concatenate(rows)
        wanted[rows == SILENCE] = np.eye(size)[-1]
        known = torch.from_numpy(rows != UNKNOWN)
        loss = loss_of(forward(weights, patches, ragged), torch.from_numpy(wanted), known)
        optimiser.steps += 1
        for index, gradient in enumerate(torch.autograd.grad(loss, list(weights.values()))):
            if gradient.ndim == 2:
                optimiser.muon(index, gradient.contiguous().numpy(), rate)
            else:
                optimiser.adam(index, gradient.numpy(), 0.3 * rate, slice(None))
        losses.append(loss.item())
        if optimiser.steps % 500 == 0 or optimiser.steps == steps:
            say(f"step {optimiser.steps} of {steps}: loss {np.mean(losses[-500:]):.4f}")
            keep(arrays)
