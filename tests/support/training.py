"""Data that a tiny model learns in seconds."""

import random

GOOD = ["good", "great", "fine", "lovely"]
BAD = ["bad", "awful", "poor", "dull"]
# The fewest embeddings that cover those words, so that steps and checkpoints are small.
VOCABULARY = 12_000


def reviews(count, seed=0, good_share=0.5):
    generator = random.Random(seed)
    examples = []
    for index in range(count):
        good = index < count * good_share
        words = generator.choices(GOOD if good else BAD, k=generator.randint(3, 9))
        label = "positive" if good else "negative"
        examples.append({"input": {"text": " ".join(words)}, "label": label})
    return examples


def request(base, output, **fields):
    """The fields of a TrainRequest that learns `reviews`."""
    defaults = {"train_examples": reviews(80), "epochs": 3, "batch_size": 8, "learning_rate": 5e-3}
    merged = {"base_model": str(base), "output_model": output, **defaults, **fields}
    return {name: value for name, value in merged.items() if value is not None}


def endless(base, output, **fields):
    """The fields of one that is still running whenever a test looks."""
    return request(base, output, train_examples=reviews(2000), epochs=1000, **fields)
