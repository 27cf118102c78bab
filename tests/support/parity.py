"""Comparisons of a server's logits with transformers'."""

import random

import pytest

from tests.support.checkpoints import logits_of, tokens_of

SINGLE = {"text": "The plot is thin, but its two leads are unputdownably charming."}
PAIR = {"text": "A chef is slicing onions.", "text_pair": "Someone is cooking."}


def assert_close(actual, expected):
    """Returns the largest difference."""
    assert actual == pytest.approx(expected, abs=1e-4, rel=0), (actual, expected)
    return max(abs(a - b) for a, b in zip(actual, expected, strict=True))


def assert_equal_logits(actual, reference, **inputs):
    return assert_close(actual, reference.logits(**inputs))


def check_random_masks(
    server,
    reference,
    model,
    text,
    unit="UNIT_TOKEN",
    masks=6,
    compare=assert_equal_logits,
    task=None,
    **replace,
):
    """Checks the whole text, and both sides of some masks. Returns the largest difference."""
    tokenized = server.tokenize(text, model=model, unit=unit, task=task)
    units = range(len(tokenized.units))
    generator = random.Random(0)
    sets = [[], *(generator.sample(units, generator.randint(1, len(units))) for _ in range(masks))]
    explanations = [{"spans": [tokenized.units[i] for i in chosen]} for chosen in sets]
    reply = server.score(text, explanations, model=model, unit=unit, task=task, **replace)

    differences = [compare(logits_of(reply.prediction), reference, **text)]
    for chosen, score in zip(sets, reply.scores, strict=True):
        for actual, removed in ((score.kept, set(units) - set(chosen)), (score.removed, chosen)):
            inputs = {**text, "removed": tokens_of(tokenized, removed), **replace}
            differences.append(compare(logits_of(actual), reference, **inputs))
    # The comparison means something only if masks move the output.
    assert logits_of(reply.scores[0].kept) != pytest.approx(logits_of(reply.prediction), abs=0.01)
    return max(differences)
