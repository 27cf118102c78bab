"""Whatever its settings, a checkpoint is read as transformers reads it, or refused by name."""

import inspect
import json
import random
import re
from pathlib import Path
from typing import Any

import grpc
import pytest
import torch
import transformers

from tests.support.checkpoints import Reference, logits_of
from tests.support.parity import assert_close
from tests.support.server import Refusal, Server
from tests.support.small_models import (
    DECODER_TOKENIZER_OF,
    TOKENIZER_OF,
    WORDS,
    edit_json,
    load,
    small_tokenizer,
    write_small,
)

MARKERS = ["<e1>", "</e1>", "[unused1]", "@Name"]
TYPED = [*WORDS, *MARKERS, "<E1>", "covid", "COVID", "GOOD", "x,y", "很好", "<e1>acme</e1>"]
OTHER_NAMES = {
    "bert": [
        "BertTokenizerFast",
        "DistilBertTokenizer",
        "ElectraTokenizer",
        "LayoutLMTokenizer",
        "ConvBertTokenizer",
    ],
    "roberta": ["RobertaTokenizerFast", "BartTokenizer", "LongformerTokenizerFast"],
    "xlm-roberta": ["XLMRobertaTokenizerFast"],
    "camembert": ["CamembertTokenizerFast"],
    "deberta-v2": ["DebertaV2TokenizerFast"],
}
TOKENIZER_SETTINGS: dict[str, list[Any]] = {
    "model_input_names": [
        None,
        ["input_ids"],
        ["input_ids", "attention_mask"],
        ["input_ids", "token_type_ids", "attention_mask"],
    ],
    "model_max_length": [None, 8, 11, 16, 25],
    "max_len": [13],
    "truncation_side": ["left", "right"],
    "padding_side": ["left"],
    "split_special_tokens": [True, False],
    "do_lower_case": [True, False],
    "strip_accents": [True, False],
    "tokenize_chinese_chars": [False],
    "add_prefix_space": [True, False],
    "split_by_punct": [True],
    "add_bos_token": [True, False],
    "add_eos_token": [True, False],
    "do_basic_tokenize": [False],
    "never_split": [["x,y"]],
    "max_length": [7],
    "truncation_strategy": ["only_second"],
}


def draw_tokenizer(rng: random.Random, kind: str) -> Any:
    tokenizer = small_tokenizer(kind)
    if rng.random() < 0.5:
        tokenizer.add_tokens(["covid"])
    markers = [
        transformers.AddedToken(
            marker, special=True, normalized=rng.random() < 0.3, lstrip=rng.random() < 0.3
        )
        for marker in rng.sample(MARKERS, rng.randint(0, len(MARKERS)))
    ]
    tokenizer.add_special_tokens({"extra_special_tokens": markers})
    if rng.random() < 0.3:
        tokenizer.backend_tokenizer.enable_truncation(9, direction="left")
    return tokenizer


def draw_checkpoint(rng: random.Random, folder: Path) -> None:
    family = rng.choice([*TOKENIZER_OF, "bert", "electra"])
    kind = rng.choice([TOKENIZER_OF[family], TOKENIZER_OF[family], "bert", "deberta-v2"])
    settings: dict[str, Any] = {"num_labels": rng.randint(1, 3)}
    if family not in ("distilbert", "modernbert"):
        settings["type_vocab_size"] = rng.choice([1, 2, 2, 3])
    write_small(folder, family, draw_tokenizer(rng, kind), **settings)

    changes = {
        key: rng.choice(values) for key, values in TOKENIZER_SETTINGS.items() if rng.random() < 0.5
    }
    if rng.random() < 0.6:
        changes["tokenizer_class"] = rng.choice([*OTHER_NAMES[kind], "PreTrainedTokenizerFast"])
    if rng.random() < 0.5:  # As transformers 4 lists them.
        added = json.loads((folder / "tokenizer.json").read_text())["added_tokens"]
        changes["added_tokens_decoder"] = {token.pop("id"): token for token in added}
    if rng.random() < 0.3:
        changes["entity_token"] = "acme" if kind == "bert" else "@"
    edit_json(folder / "tokenizer_config.json", **changes)


@pytest.mark.parametrize("seed", range(120))
def test_any_combination_gives_transformers_tokens_and_logits(
    loader: Server, tmp_path: Path, seed: int
) -> None:
    rng = random.Random(seed)
    draw_checkpoint(rng, tmp_path)
    reference = Reference(tmp_path)
    load(loader, tmp_path, read_markers=not reference.tokenizer.split_special_tokens)

    for turn in range(6):
        texts = [" ".join(rng.choices(TYPED, k=rng.randint(1, 9))) for _ in range(1 + turn % 2)]
        truncates = turn >= 2
        inputs = reference.tokenizer(*texts, truncation=truncates, return_tensors="pt")
        if getattr(reference.model.config, "type_vocab_size", 0) < 2:
            inputs.pop("token_type_ids", None)  # transformers would fail on them, or ignore them.
        given = dict(zip(["text", "text_pair"], texts, strict=False))
        given["overflow"] = "OVERFLOW_TRUNCATE" if truncates else "OVERFLOW_REFUSE"

        ids = [token.id for token in loader.tokenize(given, model="m").tokens]
        assert ids == inputs["input_ids"][0].tolist(), texts
        reply = loader.predict(given, model="m")
        with torch.no_grad():
            assert_close(logits_of(reply.prediction), reference.model(**inputs).logits[0].tolist())
        too_long = len(ids) > reference.tokenizer.model_max_length
        assert [each.reason for each in reply.warnings] == ["LONGER_THAN_STATED_LIMIT"] * too_long


def other_values(key: str, value: Any) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value * 2 + 2, value // 2]
    if isinstance(value, float):
        return [value + 0.25]
    if value is None:
        return [True, 2]
    if key == "rope_parameters" and "rope_theta" in value:
        return [value | {"rope_theta": 50.0}, value | {"rope_type": "linear", "factor": 2.0}]
    if "act" in key:
        return ["relu", "mish"]
    return ["mean", "none"] if isinstance(value, str) else []


def keys_of(model: Any) -> dict[str, Any]:
    """Every setting of its config, and those that its code looks up without their being there."""
    source = inspect.getsource(inspect.getmodule(model))  # type: ignore[arg-type]
    read = re.findall(r'\bconfig(?:\.|, ")([a-z][a-z_]+)', source)
    keys = {*model.config.to_dict(), *model.config.attribute_map, *read, "is_causal"}
    # The type picks the family, and dtype only rounds.
    return {key: getattr(model.config, key, None) for key in sorted(keys - {"model_type", "dtype"})}


@torch.no_grad()
def logits_if_it_runs(folder: Path, inputs: Any) -> list[float] | None:
    try:
        model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            folder, output_loading_info=True
        )
        logits: list[float] = model(**inputs, return_dict=True).logits[0].tolist()
    except Exception:
        return None
    return None if report["missing_keys"] else logits


@pytest.mark.parametrize("family", TOKENIZER_OF | DECODER_TOKENIZER_OF)
def test_each_key_of_the_config_is_followed_or_refused_by_name(
    loader: Server, tmp_path: Path, family: str
) -> None:
    reference = Reference(write_small(tmp_path, family, num_labels=3))
    pair = {"text": "the film was good, and acme bought it", "text_pair": "the cafe was dull"}
    inputs = reference.encode(**pair)
    original = (tmp_path / "config.json").read_text()
    answers = set()
    for key, value in keys_of(reference.model).items():
        for other in other_values(key, value):
            (tmp_path / "config.json").write_text(json.dumps(json.loads(original) | {key: other}))
            expected = logits_if_it_runs(tmp_path, inputs)
            if expected is None:
                continue
            try:
                load(loader, tmp_path)
                actual = logits_of(loader.predict(pair, model="m").prediction)
            except grpc.RpcError as error:
                message = Refusal(error).message
                actual = None
            if actual is None:
                assert key in message, (key, other)
            else:
                assert actual == pytest.approx(expected, abs=1e-4, rel=0), (key, other)
                answers.add(round(actual[0], 3))
    assert len(answers) >= 4, "the settings should move the output"
