import functools

import pytest

from tests.support.checkpoints import SST2, Reference, write_checkpoint
from tests.support.server import Server


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """The real SST-2 model, a small one of each family, and each kind of head."""
    root = tmp_path_factory.mktemp("models")
    small = {
        "bert": {"family": "bert", "num_labels": 3},
        "distilbert": {"family": "distilbert"},
        "roberta": {"family": "roberta", "num_labels": 3},
        "tags": {
            "family": "bert",
            "id2label": {0: "food", 1: "service", 2: "price"},
            "problem_type": "multi_label_classification",
            "fixed_logits": [3.0, 3.0, -4.0],
        },
        "reranker": {"family": "bert", "num_labels": 1, "fixed_logits": [-2.0]},
        "regression": {"family": "bert", "num_labels": 1, "problem_type": "regression"},
    }
    folders = {name: write_checkpoint(root / name, **spec) for name, spec in small.items()}
    return {"sst2": SST2, **folders}


@pytest.fixture(scope="session")
def reference(sources):
    return functools.cache(lambda name: Reference(sources[name]))


@pytest.fixture(scope="session")
def server(sources):
    with Server(sources) as running:
        yield running
