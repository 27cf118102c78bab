"""The real `pith` command against a fake server."""

import subprocess

import pytest
from google.protobuf import json_format

from tests.client.command.fake_server import refuse
from tests.client.command.support import (
    DEADLINE,
    NOT_FOUND,
    OTHER,
    PATIENCE,
    PITH,
    REFUSED,
    UNAVAILABLE,
    USAGE,
    Code,
    lines_of,
    numbered,
    parsed,
    sent,
    wait_until_cancelled,
)
from tests.support.api import explain_pb2


def test_explain_brackets_the_chosen_words(pith):
    result = pith("explain", "🦊 a charming film")
    assert "Prediction: POSITIVE 75.0%" in result.stdout
    assert "20%  1 word  +0.0000  🦊 a [charming] film\n" in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize("text", ["score", "[a,b]", "- a list", "a, b", "010", ""])
def test_a_text_is_sent_as_typed_and_defaults_are_left_to_the_server(pith, server, text):
    pith("predict", text, feed=b"not this")
    assert sent(server) == {"input": {"text": text} if text else {}}


def test_a_text_may_look_like_a_flag_after_two_dashes(pith, server):
    pith("predict", "--", "--json")
    assert sent(server) == {"input": {"text": "--json"}}


@pytest.mark.parametrize("arguments", [[], ["-"]])
def test_standard_input_is_one_text(pith, server, arguments):
    pith("predict", *arguments, feed=b"\xef\xbb\xbfone\ntwo\r\n")
    assert sent(server) == {"input": {"text": "one\ntwo"}}


def test_every_explain_flag_reaches_the_request(pith, server):
    flags = """--model m explain --model_version v --pair b --truncate --protect pair,0:1,pair:2:3
        --method parallel-local-search --metrics sufficiency --metrics METRIC_COMPREHENSIVENESS
        --budget 010 --seed 18446744073709551615 --unit Token --replace attention_mask --target L
        --threshold 0 --time_limit 1.5 --reproducible --climbs 3 --fractions 0.1,1 a"""
    pith(*flags.split())
    assert sent(server) == {
        "model": "m",
        "modelVersion": "v",
        "input": {
            "text": "a",
            "textPair": "b",
            "overflow": "OVERFLOW_TRUNCATE",
            "protectedSegments": [1],
            "protectedSpans": [{"end": 1}, {"segment": 1, "start": 2, "end": 3}],
        },
        "method": "METHOD_PARALLEL_LOCAL_SEARCH",
        "metrics": ["METRIC_SUFFICIENCY", "METRIC_COMPREHENSIVENESS"],
        "fractions": [0.1, 1],
        "budgetPerMetric": 10,
        "seed": "18446744073709551615",
        "unit": "UNIT_TOKEN",
        "replace": "REPLACE_ATTENTION_MASK",
        "targetLabel": "L",
        "threshold": 0,
        "timeLimit": "1.500s",
        "reproducible": True,
        "parallelLocalSearch": {"climbs": 3},
    }


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        ("explain --trace --steps 5", {"trace": True, "integratedGradients": {"steps": 5}}),
        ("explain --min_precision 0.8", {"anchors": {"minPrecision": 0.8}}),
        ("explain --smallest --tolerance 0", {"goal": "GOAL_SMALLEST", "tolerance": 0}),
        ("explain --method faded_gradient", {"method": "METHOD_FADED_GRADIENT"}),
        ("explain --draft", {"draft": True}),
        ("explain --preset fast --no_draft --budget 9", {"draft": False, "budgetPerMetric": 9}),
        ("explain --early_stopping", {"earlyStopping": {}}),
        ("explain --patience 9 --min_gain 0", {"earlyStopping": {"patience": 9, "minGain": 0}}),
        ("explain --completions 3", {"marginalize": {"completions": 3}}),
        (
            "score --spans 0:1 --seed 7 --completion_weights uniform",
            {"seed": "7", "marginalize": {"weights": "COMPLETION_WEIGHTS_UNIFORM"}},
        ),
    ],
)
def test_options_of_methods_and_of_marginalize_reach_the_request(pith, server, flags, fields):
    pith(*flags.split(), feed=b"a")
    assert fields.items() <= sent(server).items()


@pytest.mark.parametrize("command", ["explain", "score --spans 0:1", "predict", "tokenize"])
def test_max_tokens_implies_truncation(pith, server, command):
    pith(*command.split(), "--max_tokens", "64", feed=b"a")
    assert sent(server)["input"] == {"text": "a", "maxTokens": 64, "overflow": "OVERFLOW_TRUNCATE"}


def test_a_preset_is_sent_without_the_fields_that_would_override_it(pith, server):
    pith("explain", "a", "--preset", "fast")
    assert sent(server) == {"input": {"text": "a"}, "preset": "PRESET_FAST"}


def test_options_of_two_methods_are_refused(pith):
    assert "excludes" in pith("explain", "a", "--steps", "2", "--climbs", "2", code=USAGE).stderr


def test_train_does_not_offer_marginalize(pith):
    assert "marginalize" not in pith("train", "--help").stdout
    flags = "--base b --output m --dataset d --replace marginalize"
    assert "is not one of: attention_mask" in pith("train", *flags.split(), code=USAGE).stderr


def test_json_is_the_apis_own_form_with_zero_values(pith):
    result = pith("explain", "good", "--json")
    [explanation] = parsed(result)[0]["explanations"]
    assert explanation["score"] == 0
    assert explanation["spans"][0]["start"] == 0
    assert json_format.Parse(result.stdout, explain_pb2.ExplainResponse()).usage.units == 1


@pytest.mark.parametrize("command", ["explain", "score --spans 0:1"])
def test_a_warning_about_the_model_is_shown_once_a_run(pith, server, command):
    server.warnings = [{"reason": "NOT_COUNTERFACTUALLY_TRAINED", "message": "Beware."}]
    arguments = [*command.split(), "--input", "-"]
    assert pith(*arguments, feed=numbered(5)).stderr == "Note: Beware.\n"
    result = pith(*arguments, "--json", feed=numbered(1))
    assert (parsed(result)[0]["warnings"], result.stderr) == (server.warnings, "")


@pytest.mark.parametrize("command", ["explain", "score --spans 0:1"])
@pytest.mark.parametrize("reason", ["SEARCH_CUT_SHORT", "FROM_A_NEWER_SERVER"])
def test_any_other_warning_is_shown_with_each_input(pith, server, command, reason):
    server.warnings = [{"reason": reason, "message": "Beware."}]
    answers = pith(*command.split(), "--input", "-", feed=numbered(3)).stdout.split("── ")[1:]
    assert [answer.count("Warning: Beware.\n") for answer in answers] == [1, 1, 1]


@pytest.mark.parametrize(("score", "hints"), [(-0.001, 1), (-0.2, 0)])
def test_sizes_that_score_alike_get_one_hint_a_run(pith, server, score, hints):
    larger = {"metric": "METRIC_SUFFICIENCY", "count": 2, "score": score}
    server.amend = lambda request, response: response.explanations.add(**larger)
    assert pith("explain", "--input", "-", feed=numbered(3)).stderr.count("pith why") == hints


def test_score_takes_words_spans_and_importances(pith, server):
    flags = """--keep café,好 --spans 0:1,pair:1:2 --importances -0.5,2 --counts 1,2 --unit token
        --metrics sufficiency --target L --threshold 0.5 --reproducible
        --pair café --protect pair"""
    result = pith("score", "CAFÉ cafés 很好吃 café!", *flags.split())
    request = sent(server)
    del request["input"]
    assert request == {
        "explanations": [
            {"spans": [{"end": 4}, {"start": 15, "end": 19}, {"start": 12, "end": 13}]},
            {"spans": [{"end": 1}, {"segment": 1, "start": 1, "end": 2}]},
            {"importances": [-0.5, 2], "count": 1},
            {"importances": [-0.5, 2], "count": 2},
        ],
        "unit": "UNIT_TOKEN",
        "metrics": ["METRIC_SUFFICIENCY"],
        "targetLabel": "L",
        "threshold": 0.5,
        "reproducible": True,
    }
    assert result.stdout.count("+0.5000                  -  [CAFÉ] cafés") == 4


def test_score_refuses_a_word_that_the_text_lacks(pith):
    assert 'no word "good"' in pith("score", "goodness", "--keep", "good", code=REFUSED).stderr


def test_score_reads_explanations_from_each_line_and_refuses_misspelled_ones(pith, server):
    explanations = [{"spans": [{"end": 1}]}, {"importances": [1], "fraction": 0.5}]
    feed = lines_of(
        {"text": "a", "explanations": explanations},
        {"text": "a", "explanations": [{"span": []}]},
        {"text": "a"},
    )
    result = pith("score", "--input", "-", feed=feed, code=REFUSED)
    assert sent(server)["explanations"] == explanations
    assert 'line 2: The field "explanations" cannot be scored' in result.stderr
    assert 'line 3: There is no field "explanations"' in result.stderr


def test_predict_ranks_the_labels_or_gives_a_row_per_input(pith):
    assert pith("predict", "a").stdout.endswith("  POSITIVE  75.0%\n  NEGATIVE  25.0%\n")
    feed = lines_of({"id": "x", "text": "a\nb"}, {"text": "c"})
    rows = pith("predict", "--input", "-", feed=feed).stdout
    assert rows == "x\tPOSITIVE 75.0%\ta b\nline 2\tPOSITIVE 75.0%\tc\n"


def test_tokenize_shows_a_row_per_token(pith, server):
    rows = [row.split() for row in pith("tokenize", "Hi", "--unit", "token").stdout.splitlines()]
    assert rows[1:3] == [["101", "[CLS]", "-", "-"], ["0", "hi", "0:2", "0", "Hi"]]
    assert sent(server)["unit"] == "UNIT_TOKEN"


def test_models_lists_every_page_or_describes_one(pith):
    assert [row.split()[0] for row in pith("models").stdout.splitlines()] == ["Name", "nli", "sst2"]
    assert [model["name"] for model in parsed(pith("models", "--json"))] == ["nli", "sst2"]
    rows = [row.split() for row in pith("models", "show", "sst2").stdout.splitlines()]
    assert ["Head", "softmax"] in rows
    assert ["Draft", "int8,", "AVX2"] in rows
    assert pith("models", "show", "other", code=NOT_FOUND).stderr == "pith: No such model.\n"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "Give a command"),
        ("explian a", 'no command "explian"'),
        ("explain two words", "in quotes"),
        ("explain a --time-limit 1", "no flag --time-limit"),
        ("explain a --unit letter", "token, word, sentence"),
        ("explain a --unit unspecified", "token, word, sentence"),
        ("explain a --fractions 20", "20% as 0.2"),
        ("explain a --fractions 0.2 --counts 1", "excludes"),
        ("explain a --preset slow", "one of: fast"),
        ("why a --draft --no_draft", "excludes"),
        ("why a --counts 1", "no flag --counts"),
        ("explain a --seed -1", "whole number"),
        ("explain a --threshold nan", "not a number"),
        ("explain a --timeout soon", "such as 500ms"),
        ("explain a --protect 5:2", "start before its end"),
        ("explain a --input -", "excludes"),
        ("explain a --text_field x", "requires --input"),
        ("explain --input - --concurrency 0", "from 1 to"),
        ("explain a --server localhost", "HOST:PORT"),
        ("explain --input - --encoding klingon", "iconv -l"),
        ("explain --input - --delimiter ab", "one character"),
        ("train --data x --output m", "--base is required"),
        ("train --base b --output m", "--data FILE or --dataset ID"),
        ("train --base b --output m --data - --validation -", "Only one"),
        ("train --base b --output m --data x --protect 0:1", "text, pair"),
        ("train --base b --output m --data x --class_weights 2", "spam=2.5"),
        ("models sst2", 'no command "sst2". See: pith models --help'),
        ("models delete m", "--all_versions. See: pith models delete --help"),
        ("jobs cancel", "ID is required"),
        ("score a", "nothing to score"),
        ("score a --importances 1", "--fractions or --counts"),
    ],
)
def test_wrong_usage_is_named_and_sends_nothing(pith, server, arguments, complaint):
    result = pith(*arguments.split(), code=USAGE)
    assert complaint in result.stderr
    assert (result.stdout, server.requests) == ("", [])


def test_a_missing_text_is_not_awaited_from_a_terminal(on_terminal):
    assert on_terminal("stdin", "explain", code=USAGE, feed=None) == ""


def test_help_and_version(pith):
    assert "Exit codes" in pith("--help").stdout
    assert 'pith score "' in pith("score", "--help").stdout
    assert pith("--version").stdout.startswith("pith 0.")


@pytest.mark.parametrize(
    ("status", "reason", "code"),
    [
        (Code.INVALID_ARGUMENT, "INPUT_TOO_LONG", REFUSED),
        (Code.NOT_FOUND, "MODEL_NOT_FOUND", NOT_FOUND),
        (Code.RESOURCE_EXHAUSTED, "SERVER_BUSY", UNAVAILABLE),
        (Code.RESOURCE_EXHAUSTED, "OUT_OF_MEMORY", OTHER),
        (Code.INTERNAL, "BROKEN", OTHER),
    ],
)
def test_each_kind_of_failure_has_its_exit_code(pith, server, status, reason, code):
    server.before = lambda request, context: refuse(context, status, reason)
    result = pith("explain", "a", "--json", "--retries", "0", code=code)
    error = {"code": status.name, "message": "Refused.", "reason": reason}
    assert parsed(result) == [{"error": error | {"metadata": {"limit": "512"}}}]
    assert result.stderr.startswith("pith: Refused.")


def test_timeout_ends_a_call(pith, server):
    server.before = wait_until_cancelled
    assert "--timeout" in pith("explain", "a", "--timeout", "50ms", code=DEADLINE).stderr


def test_a_missing_server_ends_the_run_with_one_message(pith, closed_address):
    arguments = ["explain", "--input", "-", "--server", closed_address]
    result = pith(*arguments, feed=numbered(500), code=UNAVAILABLE)
    assert result.stderr.count(f"Cannot reach a Pith server at {closed_address}") == 1
    assert "Stopped at line 1" in result.stderr


def test_an_unknown_model_ends_the_run_while_input_and_calls_are_open(start, server):
    def refuse_the_first(request, context):
        if request.input.text == "0":
            refuse(context, Code.NOT_FOUND, "MODEL_NOT_FOUND")
        wait_until_cancelled(request, context)

    server.before = refuse_the_first
    process = start("predict", "--input", "-")
    process.stdin.write(numbered(3))
    process.stdin.flush()
    assert process.wait(PATIENCE / 2) == NOT_FOUND


@pytest.mark.parametrize("reason", ["MODEL_REQUIRED", "UNKNOWN_LABEL"])
def test_a_flag_that_no_line_can_satisfy_ends_the_run(pith, server, reason):
    server.before = lambda _, context: refuse(context, Code.INVALID_ARGUMENT, reason)
    result = pith("explain", "--input", "-", feed=numbered(50), code=REFUSED)
    assert result.stderr.count("Refused.") == 1


def test_loopback_ignores_proxies(pith, closed_address):
    proxies = dict.fromkeys(["grpc_proxy", "https_proxy", "http_proxy"], f"http://{closed_address}")
    assert "POSITIVE" in pith("predict", "a", env=proxies).stdout


def test_invalid_utf8_is_refused_before_sending(pith, server):
    assert "not valid UTF-8 at byte 3" in pith("predict", b"caf\xe9", code=REFUSED).stderr
    assert server.requests == []


@pytest.mark.parametrize("arguments", [["predict", "a"], ["models"], ["--help"]])
def test_a_failed_write_is_an_error(pith, arguments):
    with open("/dev/full", "wb") as full:
        assert "No space left" in pith(*arguments, stdout=full, code=OTHER).stderr


@pytest.mark.parametrize(("arguments", "code"), [("<&-", REFUSED), ("a >&-", OTHER)])
def test_a_closed_standard_stream_is_an_error(server, arguments, code):
    command = ["sh", "-c", f'exec "$0" predict --server {server.address} {arguments}', PITH]
    result = subprocess.run(command, stderr=subprocess.PIPE, timeout=PATIENCE)
    assert result.returncode == code
    assert b"Bad file descriptor" in result.stderr
