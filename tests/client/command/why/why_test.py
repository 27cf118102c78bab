"""`pith why` against a fake server."""

import dataclasses

import pytest
from google.protobuf import json_format

from tests.client.command.support import USAGE, numbered, sent
from tests.client.command.why.cases import CASES, CHARMING, CUT_SHORT, LONG_PAIR, REVIEW
from tests.support.api import explain_pb2

ONE_WORD = CASES["one word"]


@pytest.fixture
def ask(pith, server):
    def run(case, *flags):
        server.why = lambda request: case.reply()
        return pith("why", case.text, *case.flags, *flags)

    return run


@pytest.mark.parametrize("name", CASES)
def test_a_reply_is_put_in_plain_words(ask, name):
    result = ask(CASES[name])
    assert (result.stdout.splitlines(), result.stderr) == (CASES[name].lines, "")


def test_a_long_text_shows_its_evidence_in_context_and_a_short_partner_whole(ask):
    assert ask(LONG_PAIR).stdout.splitlines()[0] == (
        f"POSITIVE, over 99.9%.   {LONG_PAIR.text} ‖ "
        f"{'blah ' * 6}… {'blah ' * 6}[charming] {'yada ' * 6}…"
    )


def test_full_shows_the_whole_text_and_the_cost(ask):
    case = dataclasses.replace(LONG_PAIR, more={"usage": {"passes": 9, "draft_passes": 5}})
    shown = ask(case, "--full").stdout
    assert shown.count("yada") == 200
    assert "in 9 passes (5 draft)" in shown


def test_a_text_that_would_wrap_goes_under_the_verdict(on_terminal, server):
    server.why = lambda request: CASES["why not"].reply()
    lines = on_terminal("stdout", "why", REVIEW, "--color", "never").splitlines()
    assert lines[:2] == [
        "POSITIVE, over 99.9%. Why not NEGATIVE (under 0.1%)?",
        "  The plot is thin, but the two leads are [charming].",
    ]


def test_control_characters_in_texts_and_labels_are_shown_as_escapes(pith, server):
    case = dataclasses.replace(ONE_WORD, text="a\x1b[2J\u202e", unit=r"\S+", flip=None)
    reply = dataclasses.replace(case, enough=([0], case.prediction)).reply()
    reply.prediction.label = reply.enough.prediction.label = "\x07"
    server.why = lambda request: reply
    assert pith("why", case.text).stdout.splitlines()[:2] == [
        r"\x07, over 99.9%.   [a\x1b[2J\u202e]",
        r'"a\x1b[2J\u202e" alone is enough: \x07, over 99.9%.',
    ]


def test_json_is_the_whole_reply(ask):
    shown = ask(ONE_WORD, "--json").stdout
    assert json_format.Parse(shown, explain_pb2.WhyResponse()) == ONE_WORD.reply()


def test_defaults_are_left_to_the_server(ask, server):
    ask(ONE_WORD)
    assert sent(server) == {"input": {"text": REVIEW}}


def test_every_flag_reaches_the_request(ask, server):
    flags = """--model m --model_version v --pair b --window 1 --protect pair --unit sentence
        --replace marginalize --completions 3 --seed 7 --target L --threshold 0 --tolerance 0
        --time_limit 1.5 --budget 50 --draft --reproducible"""
    ask(ONE_WORD, *flags.split())
    assert sent(server) == {
        "model": "m",
        "modelVersion": "v",
        "input": {
            "text": REVIEW,
            "textPair": "b",
            "overflow": "OVERFLOW_WINDOWS",
            "windows": {"index": 1},
            "protectedSegments": [1],
        },
        "unit": "UNIT_SENTENCE",
        "replace": "REPLACE_MARGINALIZE",
        "marginalize": {"completions": 3},
        "seed": "7",
        "targetLabel": "L",
        "threshold": 0,
        "tolerance": 0,
        "timeLimit": "1.500s",
        "budget": 50,
        "draft": True,
        "reproducible": True,
    }


@pytest.mark.parametrize("flag", ["--no_draft", "--draft=false"])
def test_the_draft_can_be_turned_off(ask, server, flag):
    ask(ONE_WORD, flag)
    assert sent(server)["draft"] is False


def test_each_of_many_inputs_gets_its_own_warnings_and_the_models_comes_once(pith, server):
    untrained = {"reason": "NOT_COUNTERFACTUALLY_TRAINED", "message": "Beware."}

    def answer(request):
        warnings = [untrained] + [CUT_SHORT] * (request.input.text != "1")
        return dataclasses.replace(ONE_WORD, more={"warnings": warnings}).reply()

    server.why = answer
    result = pith("why", "--input", "-", feed=numbered(3))
    answers = result.stdout.split("── ")[1:]
    assert [(each[0], "Warning: Time ran out." in each) for each in answers] == [
        ("0", True),
        ("1", False),
        ("2", True),
    ]
    assert result.stderr == "Note: Beware.\n"


def test_standard_input_is_the_text(pith, server):
    server.why = lambda request: ONE_WORD.reply()
    assert pith("why", feed=REVIEW.encode()).stdout.splitlines() == CHARMING


def test_it_comes_first_in_the_help(pith):
    commands = pith("--help").stdout.split("Commands:")[1]
    assert commands.split()[0] == "why"
    assert "pith why" in pith(code=USAGE).stderr
    assert "pith why" in pith("explain", "--help").stdout
