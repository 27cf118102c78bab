"""The loop that a user of transformers would write, to compare training speed with."""

import random
import time
from typing import Any

import torch
import transformers

from bench.pith_process import Json

WARM_UP_STEPS = 3


def examples_per_second(
    base: str, examples: list[Json], settings: Json, device: str, steps: int
) -> float:
    """Shuffled batches padded to their longest row, with a Pith job's `settings`.

    Counterfactuals are the same rows under an attention mask, by word.
    """
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(base)
    labels = settings["labels"]
    model: Any = transformers.AutoModelForSequenceClassification.from_pretrained(
        base, num_labels=len(labels)
    )
    model.to(device).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=settings["learningRate"], fused=True)
    generator = random.Random(0)
    start = 0.0
    for step in range(-WARM_UP_STEPS, steps):
        if step == 0:
            start = time.perf_counter()
        batch = generator.sample(examples, settings["batchSize"])
        pairs = [each["text_pair"] for each in batch] if "text_pair" in batch[0] else None
        encoded = tokenizer(
            [each["text"] for each in batch], pairs, padding=True, return_tensors="pt"
        )
        inputs = dict(encoded, labels=torch.tensor([labels.index(each["label"]) for each in batch]))
        if settings["recipe"] != "RECIPE_STANDARD":
            inputs = {name: torch.cat([values, values]) for name, values in inputs.items()}
            percent = generator.choice([50, 80, 90, 95])
            for row in range(len(batch)):
                word_of = list(zip(encoded.sequence_ids(row), encoded.word_ids(row), strict=True))
                words = sorted({word for word in word_of if word[0] is not None})
                removed = set(generator.sample(words, percent * len(words) // 100))
                hidden = torch.tensor([word in removed for word in word_of])
                inputs["attention_mask"][len(batch) + row, hidden] = 0
        loss = model(**{name: values.to(device) for name, values in inputs.items()}).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
    return float(steps * settings["batchSize"] / (time.perf_counter() - start))
