"""Small checkpoints that transformers writes, and transformers' answers for any checkpoint."""

import functools
import string

import sentencepiece
import torch
import transformers

from tests.support.training import BAD, GOOD

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
NLI = "cross-encoder/nli-MiniLM2-L6-H768"
DECODERS = ["llama", "qwen2", "qwen3"]
MASKED_LM = "distilbert/distilbert-base-uncased"
REPLACES = [
    "REPLACE_ATTENTION_MASK",
    "REPLACE_MASK_TOKEN",
    "REPLACE_SLICE_OUT",
    "REPLACE_ZERO_VECTOR",
]

# Weights far larger than the usual initial ones, so that the output depends on every token.
_COMMON = {"initializer_range": 0.25}
_BERT_SHAPE = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "intermediate_size": 48,
}
_ROBERTA_SHAPE = {
    **_BERT_SHAPE,
    "max_position_embeddings": 514,
    "type_vocab_size": 1,
    "layer_norm_eps": 1e-5,
}
# As in DeBERTa-v3, with so few buckets that a sentence reaches the logarithmic ones.
_DEBERTA_SHAPE = {
    **_BERT_SHAPE,
    "relative_attention": True,
    "pos_att_type": "p2c|c2p",
    "position_buckets": 16,
    "norm_rel_ebd": "layer_norm",
    "share_att_key": True,
    "position_biased_input": False,
}
_DECODER_SHAPE = {**_BERT_SHAPE, "num_key_value_heads": 2, "max_position_embeddings": 1024}
# Where each gets its tokenizer, and its settings.
_FAMILIES = {
    "bert": (SST2, _BERT_SHAPE),
    "distilbert": (SST2, {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 40}),
    "roberta": ("FacebookAI/roberta-base", _ROBERTA_SHAPE),
    "xlm-roberta": ("FacebookAI/xlm-roberta-base", _ROBERTA_SHAPE),
    "camembert": (transformers.CamembertTokenizer, _ROBERTA_SHAPE),
    "electra": (SST2, {**_BERT_SHAPE, "embedding_size": 20}),
    "deberta-v2": (transformers.DebertaV2Tokenizer, _DEBERTA_SHAPE),
    "modernbert": ("answerdotai/ModernBERT-base", {**_BERT_SHAPE, "local_attention": 8}),
    "llama": (SMOLLM, _DECODER_SHAPE),
    "qwen2": (SMOLLM, _DECODER_SHAPE),
    "qwen3": (SMOLLM, {**_DECODER_SHAPE, "head_dim": 12}),
}

transformers.logging.disable_progress_bar()
# The server has the other cores, and two pools that spin while they wait slow each other down.
torch.set_num_threads(1)


def _small_unigram(kind):
    """A tokenizer of that class for ASCII, with BERT's commonest words."""
    special = {
        transformers.CamembertTokenizer: ["<s>", "<pad>", "</s>", "<unk>", "<mask>"],
        transformers.DebertaV2Tokenizer: ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"],
    }[kind]
    common = filter(str.isalpha, _tokenizer("bert").convert_ids_to_tokens(range(1996, 5000)))
    words = dict.fromkeys([*common, *GOOD, *BAD, "soup"])
    letters = "▁" + string.ascii_letters + string.digits + string.punctuation
    return kind(
        vocab=[(piece, 0.0) for piece in special]
        + [(letter, -6.0) for letter in letters]
        + [("▁" + word, -8.0) for word in words]
    )


@functools.cache
def _tokenizer(family):
    source = _FAMILIES[family][0]
    if not isinstance(source, str):
        return _small_unigram(source)
    is_bert = family in ("bert", "electra")
    return (transformers.BertTokenizer if is_bert else transformers.AutoTokenizer).from_pretrained(
        source
    )


def write_checkpoint(
    folder,
    family,
    kind=transformers.AutoModelForSequenceClassification,
    fixed_logits=None,
    dtype=torch.float32,
    tokenizer=None,
    **settings,
):
    """Saves a seeded model of `family` with a tokenizer, and returns `folder`."""
    tokenizer = tokenizer or _tokenizer(family)
    defaults = {"vocab_size": len(tokenizer), **_COMMON, **_FAMILIES[family][1]}
    config = transformers.AutoConfig.for_model(family, **(defaults | settings))
    torch.manual_seed(0)
    model = kind.from_config(config)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.dim() == 1:  # Biases and LayerNorms start at 0 and 1, which hides slips.
                parameter += 0.1 * torch.randn_like(parameter)
        if fixed_logits is not None:
            model.classifier.weight.zero_()
            model.classifier.bias.copy_(torch.tensor(fixed_logits))
    model.to(dtype).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def write_sentencepiece(file, texts, rule="nmt_nfkc"):
    """Trains an spm.model with DeBERTa-v3's special tokens, of which the mask token is not one."""
    specials = {"pad": "[PAD]", "bos": "[CLS]", "eos": "[SEP]", "unk": "[UNK]"}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=file,
        vocab_size=600,
        hard_vocab_limit=False,
        character_coverage=0.98,
        normalization_rule_name=rule,
        num_threads=1,
        minloglevel=2,
        **{f"{role}_id": index for index, role in enumerate(specials)},
        **{f"{role}_piece": piece for role, piece in specials.items()},
    )


class Reference:
    """A classifier as transformers runs it, in float32."""

    def __init__(self, source):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
            source, dtype=torch.float32, attn_implementation="eager"
        ).eval()

    def encode(self, text, text_pair=""):
        return self.tokenizer(text, text_pair or None, return_tensors="pt")

    def run(self, text, text_pair="", removed=(), replace=REPLACES[0]):
        """The logits, as a tensor, with the tokens at the positions `removed` replaced."""
        inputs = dict(self.encode(text, text_pair))
        keep = torch.ones_like(inputs["input_ids"], dtype=torch.bool)
        keep[0, list(removed)] = False
        if replace == "REPLACE_ATTENTION_MASK":
            inputs["attention_mask"] = keep.long()
        elif replace == "REPLACE_MASK_TOKEN":
            inputs["input_ids"][~keep] = self.tokenizer.mask_token_id
        elif replace == "REPLACE_SLICE_OUT":
            inputs = {name: values[:, keep[0]] for name, values in inputs.items()}
        else:
            words = self.model.get_input_embeddings()(inputs.pop("input_ids"))
            inputs["inputs_embeds"] = words * keep.unsqueeze(2)
        return self.model(**inputs).logits[0]

    @torch.no_grad()
    def logits(self, *args, **kwargs):
        return self.run(*args, **kwargs).tolist()


def reference_optimizer(model, weight_decay):
    """PyTorch's AdamW, with no decay on biases and LayerNorm."""
    groups = {True: [], False: []}
    for name, parameter in model.named_parameters():
        groups["bias" not in name and "norm" not in name.lower()].append(parameter)
    return torch.optim.AdamW(
        [
            {"params": params, "weight_decay": weight_decay * decays}
            for decays, params in groups.items()
        ]
    )


def logits_of(prediction):
    return [score.logit for score in prediction.classes]


def tokens_of(tokenized, units):
    """The positions of the tokens in `units`, given a TokenizeResponse."""
    return [
        position
        for position, token in enumerate(tokenized.tokens)
        if token.HasField("unit_index") and token.unit_index in units
    ]
