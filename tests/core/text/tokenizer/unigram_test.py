"""Unigram tokenizers, and the steps that go with them, against Hugging Face's."""

import base64
import json
import random
import unicodedata
from functools import cache

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import AddedToken, Regex, Tokenizer, models, processors
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre
from transformers import AutoTokenizer

from tests.core.text.tokenizer.reference import (
    FRAGMENTS,
    assert_same,
    data_set_inputs,
    download,
    generate,
    in_batches,
    most_characters,
    run_pith,
    update_json,
    use_as_written,
)
from tests.support.checkpoints import write_sentencepiece

XLM_R = "FacebookAI/xlm-roberta-base"
# The same vocabulary, under a class that follows tokenizer.json.
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

SENTENCES = [
    "这家餐厅的菜很好吃，但是服务太慢了。下次不来了！",
    "كَانَ الفِيلْمُ رائعاً، لكنّ النهاية ﻻ تُعجبني؟",
    "यह फ़िल्म बहुत अच्छी थी। क्षत्रिय \u095bिंदगी श्\u200dरी",
    "อาหารร้านนี้อร่อยมากแต่น้ำแพงไปหน่อย",
    "👨\u200d👩\u200d👧 1\ufe0f\u20e3 🇨🇿🇹🇭 ☺\ufe0f ™\ufe0f ㊗\ufe0f 👍🏽",
    "Z\u0351\u036ba\u0316\u0301lgo Vie\u0323\u0302t \u1112\u1161\u11ab ｶﾞｷﾞ か\u3099",
    "L’été à Noël : « œuf » ﬁn… ① ㎏ Ⅻ ﷺ",
]
AWKWARD = [
    *FRAGMENTS,
    *SENTENCES,
    *["▁", "▁▁", "\x01", "\x7f", "ﬁ", "ª", "´", "\u0301", "\u0323", "\u0600", "\u11a7", "가"],
    *["<s>", "<unk>", "<s>NOTUSED", "[CLS]", "<0x41>", "....", "aaa", "000", "``", "   ", "\u0958"],
]


@cache
def character_map():
    with open(hf_hub_download(XLM_R, "tokenizer.json"), encoding="utf-8") as file:
        return norm.Precompiled(
            base64.b64decode(json.load(file)["normalizer"]["precompiled_charsmap"])
        )


@cache
def is_deleted(character):
    return not character_map().normalize_str(character)


def keeps_every_character(texts):
    """Hugging Face's offsets slip where the character map deletes one."""
    return not any(map(is_deleted, "".join(texts)))


def without_special_pieces(tokenizer):
    """Hugging Face's Unigram finds typed special tokens even when told not to, so rename them."""
    specials = {t.content for t in tokenizer.get_added_tokens_decoder().values() if t.special}
    model = json.loads(tokenizer.model.__getstate__())
    pieces = [(f"\U0010fffd{p}" if p in specials else p, score) for p, score in model["vocab"]]
    tokenizer.model = models.Unigram(pieces, model["unk_id"], model["byte_fallback"])
    tokenizer.encode_special_tokens = True
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def reference_for(folder):
    return without_special_pieces(AutoTokenizer.from_pretrained(folder).backend_tokenizer)


@pytest.fixture(scope="module", params=[XLM_R, MINILM])
def real(request, tmp_path_factory):
    folder = download(request.param, tmp_path_factory.mktemp("real"))
    return reference_for(folder), folder


def test_real_vocabulary_on_scripts_and_generated_unicode(real):
    # Runs of one character tie, so the last bit of each score counts.
    runs = [(start + c * n,) for c in ".!-0aw哈ه" for n in range(2, 24) for start in ["", "x"]]
    inputs = [(text,) for text in SENTENCES] + runs + generate(3000, AWKWARD)
    assert_same(*real, inputs, offsets=keeps_every_character)


def test_real_vocabulary_on_every_text_of_the_data_sets(real):
    assert_same(*real, data_set_inputs(), offsets=keeps_every_character)


def test_offsets_and_units_with_a_real_vocabulary(tmp_path):
    folder = download(XLM_R, tmp_path)
    shifted, plain = map(json.loads, run_pith(folder, [("\x01\x02 so good",), ("   so good",)]))
    assert shifted == plain

    texts = [*SENTENCES, "Great, isn't it? I typed </s> and <mask> 🦊 here."]
    texts += [text for text, *_ in generate(500, AWKWARD)]
    lines = run_pith(folder, [(text, True) for text in texts], fields=("text", "units"))
    units = list(map(json.loads, lines))
    for text, lists in zip(texts, units, strict=True):
        for parts in lists:
            rest = text
            for part in parts:
                assert part == part.strip(" \n") != "", ascii(text)
                assert part in rest, ascii(text)
                rest = rest[rest.index(part) + len(part) :]

    chinese, _, hindi, thai, emoji, *_ = units
    assert chinese[2] == ["这家餐厅的菜很好吃，但是服务太慢了。", "下次不来了！"]
    for text, (_, words, _) in [(SENTENCES[0], chinese), (SENTENCES[3], thai)]:
        assert "".join(words) == text
        assert len(words) >= 7
        assert not any(unicodedata.category(word[0]) == "Mn" for word in words)
    assert hindi[1] == SENTENCES[2].replace("।", " ।").split()
    assert emoji[1] == SENTENCES[4].split()
    english = units[len(SENTENCES)]
    assert "|".join(english[1]) == "Great|,|isn't|it|?|I|typed|</|s|>|and|<|mask|>|🦊|here|."


def small_vocabulary(first, last=()):
    """Most characters of the awkward texts and some runs of them, with scores that often tie."""
    rng = random.Random(1)
    text = "".join(AWKWARD).replace(" ", "▁")
    text += unicodedata.normalize("NFKD", text).lower() + unicodedata.normalize("NFKC", text)
    pieces = {text[i : i + rng.choice([1, 1, 2, 3])] for _ in "ab" for i in range(len(text))}
    scored = [(piece, -rng.randint(2, 12) / 3) for piece in sorted(pieces - {*first, *last})]
    return [(piece, 0.0) for piece in first] + scored + [(piece, 0.0) for piece in last]


def write_and_compare(tokenizer, folder, inputs, offsets=True):
    use_as_written(tokenizer, folder)
    reference = Tokenizer.from_file(str(folder / "tokenizer.json"))
    assert_same(without_special_pieces(reference), folder, inputs, offsets)


def small_tokenizer(byte_pieces=()):
    vocabulary = small_vocabulary(["<unk>", "<s>", "</s>"], byte_pieces)
    tokenizer = Tokenizer(models.Unigram(vocabulary, 0, byte_fallback=bool(byte_pieces)))
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 1))
    tokenizer.pre_tokenizer = pre.Metaspace()
    return tokenizer


def add_tokens(tokenizer):
    tokenizer.add_tokens(
        [
            *["Café", "ﬁn"],
            AddedToken("12", single_word=True),
            AddedToken("-", lstrip=True, normalized=False),
            AddedToken("##", rstrip=True),
        ]
    )


PATTERNS = [" +", " {2,}", r"\s+", r"\s{2,}|[\n\r\t]", r"\A +| +\z", r"\A▁"]
NORMALIZERS = [
    *[norm.NFC(), norm.NFD(), norm.NFKC(), norm.NFKD(), norm.Lowercase(), norm.Nmt()],
    *[norm.Strip(), norm.Strip(left=False), norm.Strip(right=False), norm.Prepend("▁a")],
    *[norm.Replace("``", '"'), norm.Replace(" ", "▁"), norm.Replace("aa", "")],
    *[norm.Replace(Regex(pattern), "a.") for pattern in PATTERNS],
    norm.Sequence([]),
    norm.Sequence([norm.NFKD(), norm.Sequence([norm.StripAccents(), norm.Lowercase()])]),
]


@pytest.mark.parametrize("normalizer", NORMALIZERS, ids=str)
def test_each_normalizer(normalizer, tmp_path):
    tokenizer = small_tokenizer()
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre.Metaspace(prepend_scheme="first")
    add_tokens(tokenizer)
    write_and_compare(tokenizer, tmp_path, generate(300, AWKWARD))


@pytest.mark.parametrize("scheme", ["always", "first", "never"])
@pytest.mark.parametrize("split", [True, False])
@pytest.mark.parametrize(
    "before", [[], [pre.WhitespaceSplit()], [pre.Punctuation()], [pre.Whitespace()]], ids=str
)
def test_metaspace_after_the_character_map(scheme, split, before, tmp_path):
    tokenizer = small_tokenizer()
    tokenizer.normalizer = character_map()
    metaspace = pre.Metaspace(prepend_scheme=scheme, split=split)
    tokenizer.pre_tokenizer = pre.Sequence([*before, metaspace])
    add_tokens(tokenizer)
    write_and_compare(tokenizer, tmp_path, generate(150, AWKWARD), keeps_every_character)


@pytest.mark.parametrize("last_byte", [0xEF, 0xFF])
def test_byte_fallback(last_byte, tmp_path):
    tokenizer = small_tokenizer([f"<0x{byte:02X}>" for byte in range(last_byte + 1)])
    write_and_compare(tokenizer, tmp_path, generate(500, AWKWARD))


def in_bytes(normalizer):
    """Bytes show every difference, where a vocabulary would hide most behind its unknown token."""
    alphabet = sorted(pre.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({c: i for i, c in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.normalizer = normalizer
    return tokenizer


@pytest.mark.parametrize("step", ["NFC", "NFKC", "Precompiled"])
def test_runs_of_marks_and_joining_characters(step, tmp_path):
    tokenizer = in_bytes(character_map() if step == "Precompiled" else getattr(norm, step)())
    alphabet = "aeª \r\n™🇨👩가क\u0958\u09dc\u0e33ｶﾞ\u1100\u1161\u11a8\u0600\u0d4e\u200c\u200d"
    alphabet += "\u0301\u0301\u0323\u0344\u0345\u093c\u093f\u094d\u094d\u0f71\u0f73\u0897\ufe0f"
    rng = random.Random(2)
    inputs = [("".join(rng.choices(alphabet, k=40)),) for _ in range(1500)]
    use_as_written(tokenizer, tmp_path)
    assert_same(tokenizer, tmp_path, [*inputs, ("क्\u0958\u0301 क्\u200c\u0958\u0301",)])


@pytest.mark.parametrize("step", ["NFC", "NFKC", "StripAccents", "Nmt", "Precompiled"])
def test_each_code_point_is_normalised_alike(step, tmp_path):
    tokenizer = in_bytes(character_map() if step == "Precompiled" else getattr(norm, step)())
    characters = most_characters()
    if step == "Precompiled":
        # The map has rules for "ª" and for U+00A0, which take in the rest of a short cluster.
        probes = [f"ª{c} {c}\u0301 {c}\u00a0" for c in characters]
    elif step.startswith("NF"):
        probes = [f"{c}{unicodedata.normalize('NFD', c)}\u0323" for c in characters]
    else:
        probes = characters
    use_as_written(tokenizer, tmp_path)
    offsets = keeps_every_character if step == "Precompiled" else True
    assert_same(tokenizer, tmp_path, in_batches(probes), offsets)


LAYOUTS = {
    "xlm-roberta": (["<s>", "<pad>", "</s>", "<unk>"], ["<mask>"]),
    "camembert": (
        ["<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>", "<unk>", "<s>", "</s>"],
        ["<mask>"],
    ),
    "deberta-v2": (["[PAD]", "[CLS]", "[SEP]", "[UNK]"], []),
}


@pytest.mark.parametrize("has_map", [True, False])
@pytest.mark.parametrize(
    ("model_type", "options"),
    [
        ("xlm-roberta", {}),
        ("xlm-roberta", {"add_prefix_space": False, "cls_token": "<pad>"}),
        ("xlm-roberta", {"tokenizer_class": "CamembertTokenizerFast"}),
        ("camembert", {}),
        ("deberta-v2", {}),
        ("deberta-v2", {"do_lower_case": True, "split_by_punct": True}),
        ("deberta-v2", {"add_prefix_space": False, "tokenizer_class": "DebertaV2Tokenizer"}),
    ],
)
def test_a_class_builds_its_own_steps(model_type, options, has_map, tmp_path):
    first, last = LAYOUTS[model_type]
    tokenizer = Tokenizer(models.Unigram(small_vocabulary(first, last), 3, False))
    # The steps that transformers 4 wrote for DeBERTa, which no class of transformers 5 has.
    middle = character_map() if has_map else norm.NFKC()
    tokenizer.normalizer = norm.Sequence([norm.Strip(), middle, norm.Replace(Regex(" {2,}"), " ")])
    tokenizer.pre_tokenizer = pre.Sequence([pre.Metaspace()])
    tokenizer.add_special_tokens([*first, *(last or ["[MASK]"])])
    add_tokens(tokenizer)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    update_json(tmp_path / "config.json", model_type=model_type)
    update_json(tmp_path / "tokenizer_config.json", **options)

    inputs = generate(300, AWKWARD)
    assert_same(reference_for(tmp_path), tmp_path, inputs, offsets=keeps_every_character)
    AutoTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path)
    assert_same(reference_for(tmp_path), tmp_path, inputs, offsets=keeps_every_character)


@pytest.mark.parametrize("rule", ["nmt_nfkc", "identity"])
def test_debertas_sentencepiece_file_alone_gives_transformers_ids(tmp_path, rule):
    texts = [text for pair in generate(300, AWKWARD) for text in pair]
    with (tmp_path / "spm.model").open("wb") as file:
        write_sentencepiece(file, texts + SENTENCES * 5, rule)
    update_json(tmp_path / "config.json", model_type="deberta-v2")
    update_json(tmp_path / "tokenizer_config.json", do_lower_case=False, vocab_type="spm")
    reference = AutoTokenizer.from_pretrained(tmp_path).backend_tokenizer
    without_special_pieces(reference)
    assert_same(reference, tmp_path, generate(1000, AWKWARD), offsets=False)
