"""The decoders' tokenizers give the ids, words and offsets that Hugging Face's give."""

import json

import pytest
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX as QWEN2

from tests.core.text.tokenizer.reference import (
    FRAGMENTS,
    assert_same,
    data_set_inputs,
    download,
    generate,
    in_batches,
    most_characters,
    reference_for,
    update_json,
    use_as_written,
)
from tests.support.checkpoints import SMOLLM

LLAMA3 = QWEN2.replace(r"|\p{N}|", r"|\p{N}{1,3}|")
GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
TYPED = [*FRAGMENTS, "'ſ", "'LL", "'Re", "1234567", "\r", " \n ", "!\n", "<|im_end|>", "<s>", "²٣"]


def is_plain(texts):
    """Hugging Face's offsets slip after a byte that SmolLM2's vocabulary lacks, and under NFC."""
    return all(text.isascii() and "".join(text.split()).isprintable() for text in texts)


def split(expression, behavior="isolated", invert=False):
    return pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(expression), behavior, invert),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )


def digits(individual):
    steps = [pre_tokenizers.Digits(individual), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    return pre_tokenizers.Sequence(steps)


@pytest.mark.parametrize(
    "steps",
    [split(QWEN2), split(LLAMA3), split(GPT2, "removed", True), digits(True), digits(False)],
    ids=["qwen2", "llama3", "gpt2", "each-digit", "runs-of-digits"],
)
def test_each_pattern_splits_every_code_point_and_awkward_text_alike(steps, tmp_path):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({c: i for i, c in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = steps
    use_as_written(tokenizer, tmp_path)
    probes = in_batches([f"a{c}1'{c} " for c in most_characters()])
    assert_same(tokenizer, tmp_path, probes + generate(3000, TYPED))


@pytest.mark.parametrize(
    ("model_type", "named"),
    [
        ("llama", "GPT2Tokenizer"),
        ("llama", "PreTrainedTokenizerFast"),
        ("llama", "LlamaTokenizerFast"),
        ("llama", None),
        ("qwen2", "PreTrainedTokenizerFast"),
        ("qwen3", "Qwen2Tokenizer"),
        ("qwen3", "GPT2TokenizerFast"),
        ("qwen3", None),
    ],
)
def test_the_class_that_transformers_picks_decides_the_steps(model_type, named, tmp_path):
    folder = download(SMOLLM, tmp_path)
    (folder / "config.json").write_text(json.dumps({"model_type": model_type}))
    update_json(folder / "tokenizer_config.json", tokenizer_class=named, add_bos_token=True)
    assert_same(reference_for(folder), folder, generate(1000, TYPED), is_plain)


def test_every_review_of_a_data_set(tmp_path):
    inputs = data_set_inputs("sst2/*.jsonl")
    assert_same(reference_for(download(SMOLLM, tmp_path)), tmp_path, inputs)


def test_llama_3s_steps_take_whole_words_and_add_a_first_token(tmp_path):
    written = json.loads((download(SMOLLM, tmp_path) / "tokenizer.json").read_text())
    # So that many words of the vocabulary are beyond the merges.
    written["model"] |= {"ignore_merges": True, "merges": written["model"]["merges"][:300]}
    tokenizer = Tokenizer.from_str(json.dumps(written))
    tokenizer.pre_tokenizer = split(LLAMA3)
    start = processors.TemplateProcessing(
        "<|im_start|> $A", "<|im_start|> $A <|im_start|>:1 $B:1", [("<|im_start|>", 1)]
    )
    tokenizer.post_processor = processors.Sequence(
        [processors.ByteLevel(trim_offsets=False), start]
    )
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    update_json(tmp_path / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")
    assert_same(reference_for(tmp_path), tmp_path, generate(1000, TYPED), is_plain)


@pytest.mark.parametrize(
    "options",
    [{}, {"legacy": True}, {"add_prefix_space": False}, {"tokenizer_class": "TokenizersBackend"}],
)
def test_llama_2s_steps_fall_back_on_bytes(options, tmp_path):
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    tokenizer.normalizer = normalizers.Sequence(steps)
    special = ["<unk>", "<s>", "</s>"]
    trainer = trainers.BpeTrainer(vocab_size=150, limit_alphabet=40, special_tokens=special)
    tokenizer.train_from_iterator([texts[0].replace("<", "") for texts in generate(300)], trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A", "<s> $A <s> $B", [("<s>", 1)]
    )
    written = json.loads(tokenizer.to_str())
    vocabulary = written["model"]["vocab"]
    for byte in range(256):
        vocabulary[f"<0x{byte:02X}>"] = len(vocabulary)
    (tmp_path / "tokenizer.json").write_text(json.dumps(written))
    update_json(tmp_path / "config.json", model_type="llama")
    update_json(
        tmp_path / "tokenizer_config.json", **{"tokenizer_class": "LlamaTokenizer"} | options
    )
    assert_same(reference_for(tmp_path), tmp_path, generate(1000, TYPED))
