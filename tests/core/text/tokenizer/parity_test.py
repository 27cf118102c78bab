"""Pith's tokenizers give the ids, types, words and offsets that Hugging Face's give."""

import json

import pytest
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoTokenizer

from tests.core.text.tokenizer.reference import (
    FRAGMENTS,
    assert_same,
    data_set_inputs,
    download,
    generate,
    in_batches,
    most_characters,
    only_older_files,
    reference_for,
    run_pith,
    saved_again,
    update_json,
    use_as_written,
)

UNCASED = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CASED = "google-bert/bert-base-cased"
ROBERTA = "FacebookAI/roberta-base"
MODERNBERT = "answerdotai/ModernBERT-base"
MODELS = [UNCASED, CASED, ROBERTA]


@pytest.mark.parametrize("model", [*MODELS, MODERNBERT])
def test_every_text_of_the_data_sets(model, tmp_path):
    inputs = data_set_inputs()
    folder = download(model, tmp_path)
    assert_same(reference_for(folder), folder, inputs)


@pytest.mark.parametrize("model", MODELS)
def test_generated_unicode_from_every_form_of_the_files(model, tmp_path):
    published = download(model, tmp_path / "published")
    inputs = generate(4000)
    assert_same(reference_for(published), published, inputs)

    expected = run_pith(published, inputs)
    older = only_older_files(model, tmp_path / "older")
    assert run_pith(older, inputs) == expected
    saved = saved_again(AutoTokenizer.from_pretrained(published), model, tmp_path / "saved")
    assert run_pith(saved, inputs) == expected


@pytest.mark.parametrize("family", ["wordpiece", "bpe"])
def test_each_code_point_is_classified_and_normalised_alike(family, tmp_path):
    characters = most_characters()
    if family == "wordpiece":
        # A real vocabulary would hide most differences behind [UNK].
        pieces = dict.fromkeys(["[UNK]", *characters, *map(chr, range(0x20000, 0x2A700))])
        vocabulary = {piece: index for index, piece in enumerate(pieces)}
        tokenizer = Tokenizer(models.WordPiece(vocabulary, continuing_subword_prefix=""))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        probes = [f"a{c}a " for c in characters]
    else:
        alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
        tokenizer = Tokenizer(models.BPE({c: i for i, c in enumerate(alphabet)}, []))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        probes = [f"a{c}1{c}!" for c in characters]
    use_as_written(tokenizer, tmp_path)
    assert_same(tokenizer, tmp_path, in_batches(probes))


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (CASED, {"do_lower_case": True, "strip_accents": False}),
        (CASED, {"strip_accents": True, "tokenize_chinese_chars": False}),
        (UNCASED, {"cls_token": "[unused1]", "unk_token": "[unused2]"}),
        (ROBERTA, {"trim_offsets": False}),
        (ROBERTA, {"add_prefix_space": True}),
    ],
)
def test_tokenizer_config_outranks_tokenizer_json(model, options, tmp_path):
    folder = download(model, tmp_path)
    update_json(folder / "tokenizer_config.json", **options)
    # Hugging Face gives a prefix space the offsets of the character after it.
    offsets = "add_prefix_space" not in options
    assert_same(reference_for(folder), folder, generate(500), offsets)


@pytest.mark.parametrize("model", [UNCASED, ROBERTA])
def test_added_tokens(model, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(download(model, tmp_path / "published"))
    tokenizer.add_tokens(
        [
            *["Covid", "covid-19", "新冠", "the"],
            AddedToken("ing", single_word=True),
            AddedToken("<Left>", lstrip=True, normalized=False),
            AddedToken("<right>", rstrip=True),
        ]
    )
    tokenizer.add_special_tokens({"extra_special_tokens": ["<e1>"]})
    folder = saved_again(tokenizer, model, tmp_path / "saved")
    typed = ["Covid", "CÓVID", "covid-19", "新冠", "ing", "<Left>", "<left>", "<right>", "<e1>"]
    inputs = generate(2000, FRAGMENTS + typed * 3)
    # On RoBERTa, Hugging Face also trims tabs and line breaks from an added token's offsets.
    assert_same(reference_for(folder), folder, inputs, offsets=model != ROBERTA)


@pytest.mark.parametrize("model", [UNCASED, ROBERTA])
@pytest.mark.parametrize("listed_in", ["added_tokens.json", "tokenizer_config.json"])
def test_added_tokens_beside_the_older_files(model, listed_in, tmp_path):
    folder = only_older_files(model, tmp_path)
    size = json.loads((folder / "config.json").read_text())["vocab_size"]
    added = {"covid-19": size + 1, "Covid": size}
    if listed_in == "tokenizer_config.json":
        added = {"added_tokens_decoder": {i: {"content": token} for token, i in added.items()}}
    update_json(folder / listed_in, **added)
    inputs = generate(300, FRAGMENTS + ["Covid", "covid", "covid-19"] * 5)
    assert_same(reference_for(folder), folder, inputs)


@pytest.mark.parametrize(
    ("model", "steps"),
    [
        (CASED, {}),
        (CASED, {"post_processor": processors.BertProcessing(("[SEP]", 102), ("[CLS]", 101))}),
        (CASED, {"normalizer": normalizers.BertNormalizer(clean_text=False)}),
        (ROBERTA, {}),
        (ROBERTA, {"post_processor": processors.ByteLevel(trim_offsets=False)}),
        (ROBERTA, {"pre_tokenizer": pre_tokenizers.ByteLevel(False, use_regex=False)}),
    ],
)
def test_tokenizer_json_is_followed_when_the_class_has_no_steps_of_its_own(model, steps, tmp_path):
    tokenizer = Tokenizer.from_file(str(download(model, tmp_path) / "tokenizer.json"))
    for name, step in steps.items():
        setattr(tokenizer, name, step)
    use_as_written(tokenizer, tmp_path)
    tokenizer.encode_special_tokens = True
    assert_same(tokenizer, tmp_path, generate(500))


@pytest.mark.parametrize("named", [None, "PreTrainedTokenizerFast", "RobertaTokenizerFast"])
def test_modernbert_follows_tokenizer_json_whatever_class_is_named(named, tmp_path):
    folder = download(MODERNBERT, tmp_path / "published")
    update_json(folder / "tokenizer_config.json", tokenizer_class=named)
    typed = [" " * 3, " " * 24, " " * 29, "|||IP_ADDRESS|||", "[unused7]", "<|endoftext|>", "[CLS]"]
    inputs = generate(1500, FRAGMENTS + typed)
    assert_same(reference_for(folder), folder, inputs)
    saved = saved_again(AutoTokenizer.from_pretrained(folder), MODERNBERT, tmp_path / "saved")
    assert run_pith(saved, inputs) == run_pith(folder, inputs)


@pytest.mark.parametrize("named", [None, "ElectraTokenizerFast"])
def test_electra_has_the_steps_of_bert(named, tmp_path):
    folder = only_older_files(UNCASED, tmp_path)
    (folder / "config.json").write_text(json.dumps({"model_type": "electra"}))
    update_json(folder / "tokenizer_config.json", tokenizer_class=named)
    assert_same(reference_for(folder), folder, generate(300))
