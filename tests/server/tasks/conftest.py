import functools

import pytest

from tests.support.checkpoints import DECODERS, write_checkpoint
from tests.support.prompted import CAUSAL, Prompted
from tests.support.server import Server
from tests.support.small_models import write_small

NLI_LABELS = {
    "nli": ("roberta", ["contradiction", "entailment", "neutral"]),
    "nli-bert": ("bert", ["ENTAILMENT", "NEUTRAL", "CONTRADICTION"]),
    "nli-decoder": ("qwen3", ["not_entailment", "entailment"]),
    "reviews": ("bert", ["bad", "good"]),
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    for family in DECODERS:
        write_small(folder / family, family, kind=CAUSAL, tie_word_embeddings=family != "qwen2")
    write_checkpoint(folder / "smol", "llama", CAUSAL, tie_word_embeddings=True)
    for name, (family, labels) in NLI_LABELS.items():
        indexes = {label: index for index, label in enumerate(labels)}
        write_small(folder / name, family, id2label=dict(enumerate(labels)), label2id=indexes)
    return folder


@pytest.fixture(scope="module")
def prompted(root):
    return functools.cache(lambda name: Prompted(root / name))


def serve(root, *flags):
    models = {folder.name: folder for folder in root.iterdir()}
    return Server(models, "--model_root", root.parent, "--threads", "1", *flags)


@pytest.fixture(scope="module")
def served(root):
    with serve(root) as running:
        assert "kernels are off" not in running.log()
        assert "gradients run on LibTorch" not in running.log()
        yield running


@pytest.fixture(scope="module")
def on_libtorch(root):
    with serve(root, "--cpu_kernels", "false") as running:
        yield running


@pytest.fixture(params=["served", "on_libtorch"])
def either(request):
    return request.getfixturevalue(request.param)
