"""The sampler's short cuts, against a softmax over the whole vocabulary."""

import numpy as np
import pytest

from leadrope.backends.llama.sampler import Sampler
from leadrope.backends.sampling import Sampling
from leadrope.errors import ModelError


def test_it_gives_the_best_two_that_are_allowed_with_their_odds():
    random = np.random.default_rng(0)
    for _ in range(300):
        logits = random.normal(0, random.choice([1, 4, 20]), 2000).astype(np.float32)
        mask = random.random(2000) < random.choice([0.01, 0.5, 1])
        exact = logits - np.logaddexp.reduce(logits.astype(np.float64))
        best, second = np.argsort(-np.where(mask, logits, -np.inf))[:2]
        pick, rival = Sampler(Sampling()).choose(logits, mask)
        assert pick == (best, pytest.approx(exact[best], abs=5e-3))
        assert rival == (second, pytest.approx(exact[second], abs=5e-3)) or exact[second] - exact[best] < -11.9


@pytest.mark.parametrize("logit", [np.nan, np.inf])
def test_broken_weights_are_named(logit):
    with pytest.raises(ModelError, match="damaged"):
        Sampler(Sampling()).choose(np.array([1, logit], np.float32), np.array([True, True]))
