"""Segments, lengths and markers: inputs reach a model as its authors meant them to."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest
import torch
import transformers
from huggingface_hub import snapshot_download

from tests.core.hub.fake_hub import REPO, FakeHub
from tests.support import training
from tests.support.api import model_pb2
from tests.support.checkpoints import Reference, logits_of
from tests.support.parity import assert_close, check_random_masks
from tests.support.server import PATIENCE, Server, failed_start, refusal, server_command
from tests.support.small_models import (
    edit_json,
    files_of,
    hub_environment,
    load,
    small_tokenizer,
    write_small,
)

PAIR = {"text": "the film was good", "text_pair": "the cafe was dull"}
LONG = "the film was good " * 5 + "acme"  # 23 tokens.
MARKED = "<e1> acme </e1> bought <e2> globex </e2>"
WITHOUT_SEGMENTS = ["input_ids", "attention_mask"]


def reasons(reply: Any) -> set[str]:
    return {warning.reason for warning in reply.warnings} - {"NOT_COUNTERFACTUALLY_TRAINED"}


def served_logits(server: Server, text: Any, model: str = "m") -> list[float]:
    return list(logits_of(server.predict(text, model=model).prediction))


@torch.no_grad()
def logits_with(reference: Reference, *texts: str, **options: Any) -> list[float]:
    inputs = reference.tokenizer(*texts, return_tensors="pt", **options)
    return list(reference.model(**inputs).logits[0].tolist())


def bert_with(folder: Path, **tokenizer_settings: Any) -> Path:
    edit_json(write_small(folder, "bert") / "tokenizer_config.json", **tokenizer_settings)
    return folder


def marked_bert(folder: Path) -> Path:
    tokenizer = small_tokenizer("bert")
    tokenizer.add_special_tokens({"extra_special_tokens": ["<e1>", "</e1>", "<e2>", "</e2>"]})
    return write_small(folder, "bert", tokenizer)


def trainer(folder: Path, base: Path, *flags: str) -> Server:
    return Server({"base": base}, "--state_dir", folder / "state", "--threads", "1", *flags)


def published(folder: Path, name: str) -> Path:
    return folder / "state" / "models" / name / "1"


class TestSegments:
    def test_a_published_reranker_gets_none_if_its_tokenizer_passes_none(
        self, loader: Server, tmp_path: Path
    ) -> None:
        wanted = ["*.json", "vocab.txt", "model.safetensors"]
        source = snapshot_download("cross-encoder/ms-marco-MiniLM-L6-v2", allow_patterns=wanted)
        folder = shutil.copytree(source, tmp_path / "model", copy_function=shutil.copyfile)
        pair = {"text": "how long to boil an egg", "text_pair": "Boil an egg for seven minutes."}
        for names, logit in ((None, 8.93), (WITHOUT_SEGMENTS, -1.16)):
            edit_json(folder / "tokenizer_config.json", model_input_names=names)
            assert not load(loader, folder).notes
            assert served_logits(loader, pair) == pytest.approx([logit], abs=0.005)
            assert_close(served_logits(loader, pair), Reference(folder).logits(**pair))
        assert {token.type_id for token in loader.tokenize(pair, model="m").tokens} == {0}

    @pytest.mark.parametrize(("version", "passed"), [("4.46.3", True), ("5.1.0", False)])
    def test_the_version_that_saved_a_model_decides_where_nothing_else_does(
        self, loader: Server, tmp_path: Path, version: str, passed: bool
    ) -> None:
        bert_with(tmp_path, tokenizer_class="PreTrainedTokenizerFast", model_input_names=None)
        edit_json(tmp_path / "config.json", transformers_version=version)
        (note,) = load(loader, tmp_path).notes
        assert f"assumes transformers {version[0]}" in note
        assert note in loader.log()
        assert "model_input_names" in loader.pith("models", "show", "m").stdout
        expected = logits_with(Reference(tmp_path), *PAIR.values(), return_token_type_ids=passed)
        assert_close(served_logits(loader, PAIR), expected)

    def test_a_roberta_with_one_type_and_berts_tokenizer_reads_segment_0_throughout(
        self, loader: Server, tmp_path: Path
    ) -> None:
        write_small(tmp_path, "roberta", small_tokenizer("bert"), type_vocab_size=1)
        assert "segment 0 throughout" in load(loader, tmp_path).notes[0]
        reference = Reference(tmp_path)
        reference.tokenizer.model_input_names = WITHOUT_SEGMENTS
        check_random_masks(loader, reference, "m", PAIR, masks=2)

    def test_a_token_that_roberta_takes_for_padding_is_refused(
        self, loader: Server, tmp_path: Path
    ) -> None:
        load(loader, write_small(tmp_path, "roberta", small_tokenizer("bert"), pad_token_id=2))
        assert_close(served_logits(loader, "good film"), Reference(tmp_path).logits("good film"))
        error = refusal(loader.predict, "good 🦊 film", model="m")
        assert error.reason == "TOKENIZER_MISMATCH"
        assert "pad_token_id" in error.message

    def test_a_trained_model_keeps_the_segments_that_it_was_trained_with(
        self, tmp_path: Path
    ) -> None:
        base = bert_with(
            tmp_path / "base", tokenizer_class="PreTrainedTokenizerFast", model_input_names=None
        )
        edit_json(base / "config.json", transformers_version="4.46.3")
        with trainer(tmp_path, base) as server:
            server.train(**training.request("base", "tuned", epochs=1))
            assert server.tokenize(PAIR, model="tuned").tokens[-1].type_id == 1
            expected = Reference(published(tmp_path, "tuned")).logits(**PAIR)
            assert_close(served_logits(server, PAIR, "tuned"), expected)

    def test_a_model_that_an_earlier_release_trained_keeps_its_segments(
        self, tmp_path: Path
    ) -> None:
        base = bert_with(tmp_path / "base", model_input_names=WITHOUT_SEGMENTS)
        with trainer(tmp_path, base, "--model_root", str(tmp_path)) as server:
            server.train(**training.request("base", "tuned", epochs=1))
            earlier = shutil.copytree(published(tmp_path, "tuned"), tmp_path / "earlier")
            shutil.copy(base / "tokenizer_config.json", earlier)
            assert "token_type_ids" in load(server, earlier).notes[0]
            for name, passed in (("tuned", False), ("m", True)):
                expected = logits_with(
                    Reference(earlier), *PAIR.values(), return_token_type_ids=passed
                )
                assert_close(served_logits(server, PAIR, name), expected)


class TestLength:
    def test_truncation_ends_at_model_max_length(self, loader: Server, tmp_path: Path) -> None:
        model = load(loader, bert_with(tmp_path, model_max_length=16))
        assert (model.max_tokens, model.stated_max_tokens) == (512, 16)
        reply = loader.predict({"text": LONG, "overflow": "OVERFLOW_TRUNCATE"}, model="m")
        assert (reply.truncation.original_tokens, reply.truncation.kept_tokens) == (23, 16)
        assert not reply.warnings
        expected = logits_with(Reference(tmp_path), LONG, truncation=True)
        assert_close(logits_of(reply.prediction), expected)
        assert "16 of 23" in loader.pith("predict", "--model", "m", "--truncate", LONG).stdout

    def test_a_longer_input_that_fits_is_still_read_with_a_warning(
        self, loader: Server, tmp_path: Path
    ) -> None:
        load(loader, bert_with(tmp_path, model_max_length=16))
        assert_close(served_logits(loader, LONG), Reference(tmp_path).logits(LONG))
        own_limit = {"text": LONG, "overflow": "OVERFLOW_TRUNCATE", "max_tokens": 20}
        assert loader.predict(own_limit, model="m").truncation.kept_tokens == 20
        for reply in (
            loader.predict(own_limit, model="m"),
            loader.tokenize(LONG, model="m"),
            loader.why(LONG, model="m"),
            loader.explain(LONG, model="m", budget_per_metric=20),
            loader.score(LONG, [{"spans": [{"start": 0, "end": 3}]}], model="m"),
        ):
            assert "LONGER_THAN_STATED_LIMIT" in reasons(reply)
        for verb in ("predict", "tokenize", "why"):
            assert "at most 16" in loader.pith(verb, "--model", "m", LONG).stdout
        (tmp_path / "texts.jsonl").write_text(json.dumps({"text": LONG}))
        many = loader.pith("predict", "--model", "m", "--input", tmp_path / "texts.jsonl")
        assert "at most 16" in many.stderr

    def test_windows_have_that_length_unless_the_other_segment_leaves_no_room(
        self, loader: Server, tmp_path: Path
    ) -> None:
        load(loader, bert_with(tmp_path, model_max_length=16))
        windowed = {"text": LONG, "overflow": "OVERFLOW_WINDOWS"}
        reply = loader.predict(windowed, model="m")
        assert (reply.usage.input_tokens, reasons(reply)) == (16, set())
        reply = loader.predict(windowed | {"text_pair": LONG}, model="m")
        assert (reply.usage.input_tokens, reasons(reply)) == (45, {"LONGER_THAN_STATED_LIMIT"})

    def test_explanations_of_an_input_cut_on_the_left_stay_in_what_was_read(
        self, loader: Server, tmp_path: Path
    ) -> None:
        load(loader, bert_with(tmp_path, model_max_length=6, truncation_side="left"))
        cut = {"text": LONG, "overflow": "OVERFLOW_TRUNCATE"}
        reply = loader.explain(cut, model="m", method="METHOD_VANILLA_GRADIENT", counts=[1])
        assert [unit.text for unit in reply.units] == ["film", "was", "good", "acme"]
        (dropped,) = reply.truncation.dropped
        assert (dropped.start, dropped.end) == (0, reply.units[0].start)

    @pytest.mark.parametrize("value", [-1, 0, "long"])
    def test_a_limit_that_makes_no_sense_is_named(
        self, loader: Server, tmp_path: Path, value: Any
    ) -> None:
        model = load(loader, bert_with(tmp_path, model_max_length=value))
        assert model.stated_max_tokens == 512
        assert "model_max_length" in model.notes[0]

    @pytest.mark.parametrize(("asked", "limit"), [(8, 8), (0, 16), (20, 20)])
    def test_a_trained_model_is_cut_where_its_examples_were(
        self, tmp_path: Path, asked: int, limit: int
    ) -> None:
        cut = {"text": LONG, "overflow": "OVERFLOW_TRUNCATE"}
        base = bert_with(tmp_path / "base", model_max_length=16)
        with trainer(tmp_path, base, "--model_root", str(tmp_path)) as server:
            job = server.train(**training.request("base", "tuned", epochs=1, max_tokens=asked))
            assert job.settings.max_tokens == limit
            folder = published(tmp_path, "tuned")
            expected = logits_with(Reference(folder), LONG, truncation=True)
            assert server.predict(cut, model="tuned").truncation.kept_tokens == limit
            assert_close(served_logits(server, cut, "tuned"), expected)

            # Earlier releases wrote the length in the record of training alone.
            earlier = shutil.copytree(folder, tmp_path / "earlier")
            edit_json(earlier / "tokenizer_config.json", model_max_length=512)
            assert load(server, earlier).stated_max_tokens == limit


class TestMarkers:
    def test_they_are_plain_text_with_a_warning_until_asked_for(
        self, loader: Server, tmp_path: Path
    ) -> None:
        model = load(loader, marked_bert(tmp_path))
        assert (model.markers, model.reads_markers) == (["<e1>", "</e1>", "<e2>", "</e2>"], False)
        reply = loader.tokenize(MARKED, model="m")
        assert [token.piece for token in reply.tokens[1:5]] == ["<", "e", "##1", ">"]
        assert reasons(reply) == {"MARKER_READ_AS_TEXT"}
        assert "--markers" in loader.pith("why", "--model", "m", MARKED).stdout
        assert not loader.predict("acme <e3>", model="m").warnings

        loader.pith("models", "load", "m", "--source", tmp_path, "--markers")
        reply = loader.tokenize(MARKED, model="m")
        assert ([unit.text for unit in reply.units], reasons(reply)) == (MARKED.split(), set())
        check_random_masks(loader, Reference(tmp_path), "m", {"text": MARKED}, masks=2)

    def test_separators_stay_plain_text_with_a_warning(
        self, loader: Server, tmp_path: Path
    ) -> None:
        load(loader, marked_bert(tmp_path), read_markers=True)
        reply = loader.tokenize("<e1> acme [SEP] globex", model="m")
        assert [token.piece for token in reply.tokens].count("[SEP]") == 1
        assert reasons(reply) == {"SPECIAL_TOKEN_READ_AS_TEXT"}

    @pytest.mark.parametrize("normalized_by_map", [False, True])
    def test_they_are_found_in_the_older_files(
        self, loader: Server, tmp_path: Path, normalized_by_map: bool
    ) -> None:
        vocabulary = small_tokenizer("bert").get_vocab()
        write_small(tmp_path, "bert", vocab_size=len(vocabulary) + 2)
        (tmp_path / "tokenizer.json").unlink()
        (tmp_path / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
        (tmp_path / "added_tokens.json").write_text(json.dumps({"<e1>": len(vocabulary)}))
        (tmp_path / "tokenizer_config.json").write_text("{}")
        named = {"additional_special_tokens": ["<e1>", "[unused1]", "<e2>"]}
        listing = "special_tokens_map.json" if normalized_by_map else "tokenizer_config.json"
        (tmp_path / listing).write_text(json.dumps(named))
        load(loader, tmp_path, read_markers=True)
        text = "<e1> acme [unused1] <E1> <e2>"
        ids = [token.id for token in loader.tokenize(text, model="m").tokens]
        assert ids == Reference(tmp_path).encode(text)["input_ids"][0].tolist()

    @pytest.mark.parametrize("read", [False, True])
    def test_a_trained_model_reads_them_as_its_training_did(
        self, tmp_path: Path, read: bool
    ) -> None:
        base = marked_bert(tmp_path / "base")
        examples = [*training.reviews(20), {"input": {"text": MARKED}, "label": "positive"}]
        with trainer(tmp_path, base, *["--markers", "base"] * read) as server:
            job = server.train(
                **training.request("base", "tuned", train_examples=examples, epochs=1)
            )
            assert ("MARKER_READ_AS_TEXT" in reasons(job)) != read
        with trainer(tmp_path, base) as restarted:
            reply = restarted.predict(MARKED, model="tuned")
            request = model_pb2.LoadModelRequest(name="tuned", read_markers=True)
            assert refusal(restarted.models.LoadModel, request).reason == "CONFLICTING_FIELDS"
        assert (reply.usage.input_tokens == 9, reasons(reply)) == (read, set())
        expected = Reference(published(tmp_path, "tuned")).logits(MARKED)
        assert_close(logits_of(reply.prediction), expected)


OWN_CODE = {"AutoModelForSequenceClassification": "modeling.Mine"}
UNFOLLOWED = [
    ("config.json", "model_type", "bart"),
    ("config.json", "hidden_act", "mish"),
    ("config.json", "architectures", ["BertForTokenClassification"]),
    ("config.json", "auto_map", OWN_CODE),
    ("config.json", "auto_map", {"AutoModel": "modeling.BertForSequenceClassification"}),
    ("config.json", "configuration_files", ["config.4.0.0.json"]),
    ("config.json", "is_causal", True),
    ("config.json", "per_layer_config", {"1": {"hidden_act": "relu"}}),
    ("config.json", "transformers_weights", "other.safetensors"),
    ("tokenizer_config.json", "auto_map", {"AutoTokenizer": ["tokenization.Mine", None]}),
    ("tokenizer_config.json", "fast_tokenizer_files", ["tokenizer.4.0.0.json"]),
    ("tokenizer_config.json", "init_inputs", ["other.txt"]),
    ("tokenizer_config.json", "tokenizer_class", "PhobertTokenizer"),
    ("tokenizer.json", "pre_tokenizer", {"type": "UnicodeScripts"}),
]


@pytest.mark.parametrize(("file", "key", "value"), UNFOLLOWED)
def test_what_is_not_followed_is_refused_by_name_before_the_weights_are_downloaded(
    loader: Server, tmp_path: Path, file: str, key: str, value: Any
) -> None:
    folder = write_small(tmp_path / "model", "bert")
    edit_json(folder / file, **{key: value})
    named = value[0] if key == "architectures" else key
    assert named in refusal(load, loader, folder).message

    with FakeHub() as hub:
        hub.publish(files_of(folder))
        environment = hub_environment(hub.url, tmp_path)
        assert named in failed_start({}, "--check", REPO, env=environment).stderr
        downloaded = {request.file for request in hub.seen(method="GET")}
    assert "model.safetensors" not in downloaded
    assert file != "config.json" or downloaded == {"config.json"}


def test_a_trained_model_opens_with_settings_that_a_source_may_not_have(tmp_path: Path) -> None:
    base = write_small(tmp_path / "base", "bert")
    with trainer(tmp_path, base) as server:
        server.train(**training.request("base", "tuned", epochs=1))
        before = served_logits(server, PAIR, "tuned")
    folder = published(tmp_path, "tuned")
    edit_json(folder / "tokenizer_config.json", auto_map={"AutoTokenizer": ["a.B", None]})
    with trainer(tmp_path, base, "--model_root", str(tmp_path)) as server:
        load(server, folder)
        assert served_logits(server, PAIR, "tuned") == served_logits(server, PAIR) == before


@pytest.mark.parametrize(
    ("settings", "assumed"),
    [
        ({"do_lower_case": False}, "assumes transformers 5"),
        ({"tokenizer_class": "MPNetTokenizer"}, "assumes transformers 4"),
    ],
)
def test_check_says_whose_steps_it_takes_where_the_versions_differ(
    tmp_path: Path, settings: dict[str, Any], assumed: str
) -> None:
    bert_with(tmp_path, model_input_names=WITHOUT_SEGMENTS, model_max_length=16, **settings)
    command = server_command({}, "--check", tmp_path)
    printed = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE).stdout
    found = {line[:12].strip(): line[12:] for line in printed.splitlines()}
    assert assumed in found["Note"]
    assert found["Max tokens"].startswith("512, but meant for 16")


def test_a_language_model_with_an_untied_decoder_must_have_it(tmp_path: Path) -> None:
    classifier = write_small(tmp_path / "classifier", "bert")
    tied = write_small(tmp_path / "tied", "bert", kind=transformers.AutoModelForMaskedLM)
    edit_json(tied / "config.json", tie_word_embeddings=False)
    error = failed_start({"m": classifier}, "--language_model", tied).stderr
    assert "lacks cls.predictions.decoder.weight" in error
