import pytest
import transformers

from tests.support.checkpoints import write_checkpoint

_SHAPE = {"hidden_size": 64, "num_hidden_layers": 6, "num_attention_heads": 2}
_MODELS = {
    **{
        family: {"family": family, **_SHAPE}
        for family in ("bert", "roberta", "xlm-roberta", "camembert", "electra", "deberta-v2")
    },
    "distilbert": {"family": "distilbert", "dim": 64, "n_layers": 6},
    "deberta-convolution": {"family": "deberta-v2", "conv_kernel_size": 3, **_SHAPE},
    # A sentence is within the published models' window, but not within the second one's.
    "modernbert": {"family": "modernbert", "local_attention": 128, **_SHAPE},
    "modernbert-narrow": {"family": "modernbert", "classifier_pooling": "mean", **_SHAPE},
}


@pytest.fixture(scope="session")
def families(tmp_path_factory):
    """A six-layer classifier of every family, and of each setting that adds a step."""
    root = tmp_path_factory.mktemp("families")
    return {name: write_checkpoint(root / name, **spec) for name, spec in _MODELS.items()}


@pytest.fixture(scope="session")
def language_models(tmp_path_factory):
    """Flags that give each of `families` a masked language model with its vocabulary."""
    root = tmp_path_factory.mktemp("language_models")
    names = ("bert", "roberta", "xlm-roberta", "camembert", "deberta-v2", "modernbert")
    kind = transformers.AutoModelForMaskedLM
    folders = [write_checkpoint(root / name, name, kind) for name in names]
    return ["--language_model", ",".join(map(str, folders))]
