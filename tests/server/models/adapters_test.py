"""A LoRA adapter is merged at load and answers as PEFT does. Other adapters are refused by name."""

import random
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import peft
import pytest
import safetensors.torch
import torch
import transformers

from tests.core.hub.fake_hub import REPO, FakeHub
from tests.support import training
from tests.support.checkpoints import Reference, logits_of
from tests.support.parity import assert_close, check_random_masks
from tests.support.server import Server, refusal
from tests.support.small_models import (
    DECODER_TOKENIZER_OF,
    TOKENIZER_OF,
    edit_json,
    files_of,
    hub_environment,
    load,
    small_tokenizer,
    write_small,
)

PAIR = {"text": "the film was good", "text_pair": "acme bought the cafe"}
CONFIG = "adapter_config.json"
WEIGHTS = "adapter_model.safetensors"
CLASSIFIER = transformers.AutoModelForSequenceClassification
# Each family's projections for attention, and its word embeddings.
MODULES = {
    "distilbert": (["q_lin", "v_lin"], "word_embeddings"),
    "deberta-v2": (["query_proj", "key_proj"], "word_embeddings"),
    "modernbert": (["Wqkv", "Wo"], "tok_embeddings"),
    **dict.fromkeys(DECODER_TOKENIZER_OF, (["k_proj", "gate_proj"], "embed_tokens")),
}
BERT_MODULES = (["query", "value"], "word_embeddings")

pytestmark = pytest.mark.filterwarnings("ignore:::peft")


def write_adapter(
    folder: Path, base: Path, config: Any = None, tokenizer: Any = None, **options: Any
) -> Reference:
    """Saves an adapter with seeded weights, and returns the model that it is the record of."""
    torch.manual_seed(1)
    reference = Reference(base)
    model = CLASSIFIER.from_pretrained(
        base, num_labels=3, ignore_mismatched_sizes=True, attn_implementation="eager"
    )
    if tokenizer is not None:
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        tokenizer.save_pretrained(folder)
        reference.tokenizer = tokenizer
    config = config or peft.LoraConfig(task_type="SEQ_CLS", r=4, target_modules=BERT_MODULES[0])
    reference.model = peft.get_peft_model(model, config).eval()
    with torch.no_grad():
        for parameter in reference.model.parameters():
            if parameter.requires_grad:
                parameter += 0.05 * torch.randn_like(parameter)
    reference.model.save_pretrained(folder, **options)
    return reference


def assert_serves(server: Server, reference: Reference, name: str = "m") -> None:
    assert_close(logits_of(server.predict(PAIR, model=name).prediction), reference.logits(**PAIR))


@pytest.fixture
def base(tmp_path: Path) -> Path:
    return write_small(tmp_path / "base", "bert", id2label={0: "no", 1: "yes"})


@pytest.fixture
def adapter(tmp_path: Path) -> Path:
    return tmp_path / "adapter"


def draw_config(rng: random.Random, family: str) -> Any:
    attention, words = MODULES.get(family, BERT_MODULES)
    targets = rng.choice(
        [attention, [*attention, words], "all-linear", rf".*\.1\..*{attention[0]}"]
    )
    settings: dict[str, Any] = {
        "r": rng.choice([1, 3, 8]),
        "lora_alpha": rng.choice([1, 5.5, 16]),
        "use_rslora": rng.random() < 0.4,
        "bias": rng.choice(["none", "none", "all", "lora_only"]),
        "rank_pattern": rng.choice([{}, {attention[0]: 2}]),
        "alpha_pattern": rng.choice([{}, {rf"1\..*{attention[0]}": 3, attention[1]: 7}]),
        "init_lora_weights": rng.choice([True, False, "gaussian"]),
        "lora_dropout": 0.1,
    }
    if targets == attention:
        settings["layers_to_transform"] = rng.choice([None, 1, [0, 1]])
        settings["modules_to_save"] = rng.choice([None, [words]])
        settings["exclude_modules"] = rng.choice([None, [attention[1]]])
        if (
            family not in ("modernbert", *DECODER_TOKENIZER_OF)
            and settings["init_lora_weights"] != "gaussian"
        ):
            settings["lora_bias"] = rng.random() < 0.5
    return peft.LoraConfig(task_type="SEQ_CLS", target_modules=targets, **settings)


@pytest.mark.parametrize("seed", range(60))
def test_any_lora_gives_pefts_logits(
    loader: Server, tmp_path: Path, adapter: Path, seed: int
) -> None:
    rng = random.Random(seed)
    families = list(TOKENIZER_OF if seed < 48 else DECODER_TOKENIZER_OF)
    family = families[seed % len(families)]
    base = write_small(tmp_path / "base", family, num_labels=3)
    config = draw_config(rng, family)
    reference = write_adapter(adapter, base, config, safe_serialization=rng.random() < 0.7)
    # What a user runs is what PEFT reads back.
    plain = CLASSIFIER.from_pretrained(base, attn_implementation="eager")
    reference.model = peft.PeftModel.from_pretrained(plain, adapter).eval()
    assert reference.logits(**PAIR) != pytest.approx(Reference(base).logits(**PAIR), abs=1e-3)

    if rng.random() < 0.5:
        shutil.copytree(base, adapter, dirs_exist_ok=True)
        shutil.rmtree(base)
    assert load(loader, adapter).adapter == "LoRA"
    check_random_masks(loader, reference, "m", PAIR, masks=1)


def test_its_head_replaces_the_bases_and_its_own_config_names_the_labels(
    loader: Server, base: Path, adapter: Path
) -> None:
    reference = write_adapter(adapter, base)
    assert load(loader, adapter).labels == ["LABEL_0", "LABEL_1", "LABEL_2"]
    assert_serves(loader, reference)
    shutil.copy(base / "config.json", adapter)
    edit_json(adapter / "config.json", id2label={0: "a", 1: "b", 2: "c"})
    assert load(loader, adapter).labels == ["a", "b", "c"]


def test_it_may_bring_the_tokenizer_and_more_tokens(
    loader: Server, base: Path, adapter: Path
) -> None:
    tokenizer = small_tokenizer("bert")
    tokenizer.add_special_tokens({"extra_special_tokens": ["<e1>"]})
    reference = write_adapter(adapter, base, tokenizer=tokenizer)
    for path in base.glob("tokenizer*"):
        path.unlink()
    load(loader, adapter, read_markers=True)
    check_random_masks(loader, reference, "m", {"text": "<e1> acme bought"}, masks=1)


def test_a_head_that_peft_would_draw_at_random_is_refused(
    loader: Server, tmp_path: Path, adapter: Path
) -> None:
    base = write_small(tmp_path / "base", "deberta-v2", kind=transformers.AutoModel)
    settings = {"task_type": "SEQ_CLS", "target_modules": ["query_proj"]}
    write_adapter(adapter, base, peft.LoraConfig(**settings))
    error = refusal(load, loader, adapter)
    assert error.reason == "MODEL_HAS_NO_HEAD"
    assert "pooler.dense.weight" in error.message

    reference = write_adapter(
        adapter, base, peft.LoraConfig(modules_to_save=["pooler"], **settings)
    )
    load(loader, adapter)
    assert_serves(loader, reference)


IA3 = peft.IA3Config(task_type="SEQ_CLS", target_modules=["value"], feedforward_modules=[])
ON_QUERY = {"task_type": "SEQ_CLS", "target_modules": ["query"]}


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (IA3, "IA3"),
        (peft.PromptTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=2), "PROMPT_TUNING"),
        (peft.LoHaConfig(**ON_QUERY), "LOHA"),
        (peft.LoraConfig(use_dora=True, **ON_QUERY), "use_dora"),
        (peft.LoraConfig(init_lora_weights="pissa", **ON_QUERY), "pissa"),
        (peft.LoraConfig(trainable_token_indices=[7], **ON_QUERY), "trainable_token_indices"),
    ],
)
def test_other_kinds_are_refused_by_name_beside_their_base_too(
    loader: Server, base: Path, adapter: Path, config: Any, named: str
) -> None:
    write_adapter(adapter, base, config)
    for _ in range(2):
        error = refusal(load, loader, adapter)
        assert (error.reason, named in error.message) == ("ADAPTER_UNSUPPORTED", True)
        shutil.copytree(base, adapter, dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("changes", "reason", "named"),
    [
        ({"peft_type": None}, "ADAPTER_UNSUPPORTED", "peft_type"),
        ({"task_type": "TOKEN_CLS"}, "ADAPTER_UNSUPPORTED", "TOKEN_CLS"),
        ({"layer_replication": [[0, 2]]}, "ADAPTER_UNSUPPORTED", "layer_replication"),
        ({"use_next_years_variant": True}, "ADAPTER_UNSUPPORTED", "use_next_years_variant"),
        ({"alpha_pattern": {"(?!a)": 1}}, "ADAPTER_UNSUPPORTED", "alpha_pattern"),
        ({"r": 5}, "CHECKPOINT_INCONSISTENT", "rank 5"),
        ({"r": 0}, "CHECKPOINT_INCONSISTENT", "rank 0"),
        ({"target_modules": ["query"]}, "CHECKPOINT_INCONSISTENT", "target_modules"),
        ({"lora_alpha": 1e300}, "CHECKPOINT_INCONSISTENT", "infinite"),
        ({"lora_alpha": "big"}, "FILE_MALFORMED", CONFIG),
        ({"base_model_name_or_path": None}, "MODEL_FILE_MISSING", "base_model_name_or_path"),
    ],
)
def test_settings_that_cannot_be_followed_are_named(
    loader: Server, base: Path, adapter: Path, changes: dict[str, Any], reason: str, named: str
) -> None:
    write_adapter(adapter, base)
    edit_json(adapter / CONFIG, **changes)
    error = refusal(load, loader, adapter)
    assert (error.reason, named in error.message) == (reason, True), error.message


def test_no_tensor_of_an_adapter_is_passed_over(
    loader: Server, tmp_path: Path, base: Path, adapter: Path
) -> None:
    write_adapter(adapter, base)
    tensors = safetensors.torch.load((adapter / WEIGHTS).read_bytes())
    half = next(name for name in tensors if "lora_A" in name)
    for damaged, named in (
        ({name: value for name, value in tensors.items() if name != half}, "lacks a pair"),
        (tensors | {half: tensors[half][:, :5].contiguous()}, "lacks a pair"),
        (tensors | {half: tensors[half].long()}, "I64"),
        (tensors | {"base_model.model.crf.weight": torch.ones(1)}, "crf.weight"),
        (tensors | {"unprefixed": torch.ones(1)}, "unprefixed"),
        ({}, "no tensors"),
    ):
        safetensors.torch.save_file(damaged, adapter / WEIGHTS)
        assert named in refusal(load, loader, adapter).message

    safetensors.torch.save_file(tensors, adapter / WEIGHTS)
    write_small(base, "bert", num_hidden_layers=2)
    assert "layer.2" in refusal(load, loader, adapter).message


def test_a_callers_adapter_cannot_name_a_base_outside_the_roots(base: Path, adapter: Path) -> None:
    reference = write_adapter(adapter, base)
    with Server({"own": adapter}, "--model_root", adapter, "--threads", "1") as server:
        assert_serves(server, reference, "own")
        assert refusal(load, server, adapter).reason == "SOURCE_NOT_ALLOWED"


def test_an_adapter_cannot_be_its_own_base(loader: Server, base: Path, adapter: Path) -> None:
    write_adapter(adapter, base)
    edit_json(adapter / CONFIG, base_model_name_or_path=str(adapter))
    assert "holds an adapter too" in refusal(load, loader, adapter).message


def test_weights_beside_it_that_look_merged_get_a_warning(base: Path, adapter: Path) -> None:
    merged = write_adapter(adapter, base).model.merge_and_unload()
    shutil.copytree(base, adapter, dirs_exist_ok=True)
    merged.save_pretrained(adapter)
    with Server({"m": adapter}, "--threads", "1") as server:
        assert "it now counts twice" in server.log()


def test_its_own_config_must_have_as_many_labels_as_its_head(
    loader: Server, base: Path, adapter: Path
) -> None:
    write_adapter(adapter, base)
    shutil.copy(base / "config.json", adapter)
    edit_json(adapter / "config.json", id2label={str(i): f"L{i}" for i in range(7)})
    assert refusal(load, loader, adapter).reason == "CHECKPOINT_INCONSISTENT"


def test_training_starts_from_the_merged_model_and_publishes_a_plain_one(
    tmp_path: Path, base: Path, adapter: Path
) -> None:
    tokenizer = small_tokenizer("bert")
    tokenizer.add_tokens(["covid"])
    reference = write_adapter(adapter, base, tokenizer=tokenizer)
    examples = [{"input": {"text": "good film"}, "label": f"LABEL_{i % 3}"} for i in range(30)]
    request = training.request("m", "tuned", train_examples=examples, epochs=1, learning_rate=1e-9)
    with Server({"m": adapter}, "--state_dir", tmp_path / "state", "--threads", "1") as server:
        assert server.train(**request).settings.reuses_head
        assert_serves(server, reference, "tuned")
        folder = tmp_path / "state" / "models" / "tuned" / "1"
        assert not list(folder.glob("adapter*"))
        assert_serves(server, Reference(folder), "tuned")

        edit_json(base / "config.json", hidden_act="relu")
        assert refusal(server.submit, **request).reason == "BASE_MODEL_CHANGED"


class TestOnTheHub:
    @pytest.fixture
    def hub(self) -> Iterator[FakeHub]:
        with FakeHub() as running:
            yield running

    def serve(self, hub: FakeHub, home: Path, **variables: str) -> Server:
        environment = hub_environment(hub.url, home) | variables
        return Server({}, "--state_dir", home / "state", "--threads", "1", env=environment)

    @pytest.mark.parametrize("plain", [False, True])
    def test_it_comes_with_its_base_at_the_revision_that_it_names(
        self, hub: FakeHub, tmp_path: Path, base: Path, adapter: Path, plain: bool
    ) -> None:
        reference = write_adapter(adapter, base)
        edit_json(adapter / CONFIG, base_model_name_or_path="org/base", revision="v1")
        hub.plain = plain
        version = (
            f"{hub.publish(files_of(adapter))}+{hub.publish(files_of(base), 'v1', 'org/base')}"
        )
        with self.serve(hub, tmp_path) as server:
            assert load(server, REPO).version == version
            assert_serves(server, reference)
            job = server.train(**training.request("m", "tuned", epochs=1))
            assert job.settings.base_version == version
        hub.requests.clear()
        with self.serve(hub, tmp_path, HF_HUB_OFFLINE="1") as server:
            assert load(server, REPO).version == version
        assert not hub.requests

    def test_merged_weights_beside_it_do_not_get_it_twice(
        self, hub: FakeHub, tmp_path: Path, base: Path, adapter: Path
    ) -> None:
        reference = write_adapter(adapter, base)
        reference.model = reference.model.merge_and_unload()
        reference.model.save_pretrained(adapter)
        edit_json(adapter / CONFIG, base_model_name_or_path="org/base")
        hub.publish(files_of(adapter))
        hub.publish(files_of(base), repo="org/base")
        with self.serve(hub, tmp_path) as server:
            load(server, REPO)
            assert_serves(server, reference)

    def test_a_folder_that_it_names_is_never_read(
        self, hub: FakeHub, tmp_path: Path, base: Path, adapter: Path
    ) -> None:
        reference = write_adapter(adapter, base)
        hub.publish(files_of(adapter))
        hub.publish(files_of(adapter) | files_of(base), "whole")
        environment = hub_environment(hub.url, tmp_path)
        with Server({}, "--model_root", tmp_path, "--threads", "1", env=environment) as server:
            assert refusal(load, server, REPO).reason == "MODEL_SOURCE_INVALID"
            load(server, f"{REPO}@whole")
            assert_serves(server, reference)

    def test_a_base_that_cannot_be_served_is_not_downloaded(
        self, hub: FakeHub, tmp_path: Path, base: Path, adapter: Path
    ) -> None:
        write_adapter(adapter, base)
        edit_json(adapter / CONFIG, base_model_name_or_path="org/base")
        edit_json(base / "config.json", model_type="gpt2")
        hub.publish(files_of(adapter))
        hub.publish(files_of(base), repo="org/base")
        with self.serve(hub, tmp_path) as server:
            assert refusal(load, server, REPO).reason == "MODEL_UNSUPPORTED"
        assert not hub.seen(method="GET", file="model.safetensors")
