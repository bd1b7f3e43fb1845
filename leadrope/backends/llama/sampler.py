"""Chooses the next token from the logits."""

import math
from collections import Counter, deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leadrope.backends.llama.matchers import Mask
from leadrope.backends.sampling import Sampling
from leadrope.errors import ModelError

PENALTY_WINDOW = 64
# A token whose logit is this far under the best has six millionths of its odds.
_NEGLIGIBLE = 12
_DAMAGED = "The model gave no usable probabilities. Its file may be damaged: fetch it again."


class Pick(NamedTuple):
    token: int
    logprob: float
    """As the model gave it, before masking and penalties."""


class Sampler:
    def __init__(self, settings: Sampling) -> None:
        self._has_penalties = settings.repeat_penalty != 1 or settings.presence_penalty or settings.frequency_penalty
        self._settings = settings
        self._random = np.random.default_rng(settings.seed)
        self._recent: deque[int] = deque(maxlen=PENALTY_WINDOW)

    def choose(self, logits: NDArray[np.float32], mask: Mask) -> tuple[Pick, Pick]:
        """An allowed token, and the best of the others."""
        favourite = logits.argmax()
        if not math.isfinite(top := float(logits[favourite])):
            raise ModelError(_DAMAGED)
        likely = (logits > top - _NEGLIGIBLE).nonzero()[0]
        total = top + math.log(np.exp(logits.take(likely) - top).sum())
        # Mostly the model's favourite is allowed, and then the unlikely tokens need not be looked at again.
        if mask[favourite] and not self._has_penalties and self._settings.temperature <= 1:
            tokens = likely.compress(mask.take(likely))
        else:
            tokens = (mask & (logits > -np.inf)).nonzero()[0]
        scores = self._penalised(logits).take(tokens)
        if not len(tokens):
            raise ModelError(_DAMAGED)
        chosen = self._draw(scores) if self._settings.temperature else int(scores.argmax())
        scores[chosen] = -np.inf
        token, rival = int(tokens[chosen]), int(tokens[scores.argmax()])
        self._recent.append(token)
        odds_of_rival = -math.inf if rival == token else float(logits[rival]) - total
        return Pick(token, float(logits[token]) - total), Pick(rival, odds_of_rival)

    def _penalised(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        if not self._has_penalties:
            return logits
        settings, scores = self._settings, logits.copy()
        for token, count in Counter(self._recent).items():
            scores[token] *= 1 / settings.repeat_penalty if scores[token] > 0 else settings.repeat_penalty
            scores[token] -= settings.presence_penalty + settings.frequency_penalty * count
        return scores

    def _draw(self, scores: NDArray[np.float32]) -> int:
        """llama.cpp's order: top-k, top-p, min-p, then the temperature."""
        settings = self._settings
        tokens = np.arange(len(scores))
        if 0 < settings.top_k < len(tokens):
            tokens = tokens[np.argpartition(-scores[tokens], settings.top_k)[: settings.top_k]]
        tokens = tokens[np.argsort(-scores[tokens], kind="stable")]
        gaps = scores[tokens].astype(np.float64) - scores[tokens[0]]
        odds = np.exp(gaps)
        nucleus = int(np.searchsorted(np.cumsum(odds), settings.top_p * odds.sum())) + 1
        kept = min(nucleus, int(np.count_nonzero(odds >= settings.min_p)))
        weights = np.exp(gaps[:kept] / settings.temperature)
        return int(self._random.choice(tokens[:kept], p=weights / weights.sum()))
