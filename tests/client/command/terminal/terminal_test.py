"""What the real command shows on a terminal, and what it keeps from one."""

import pytest

from tests.client.command.fake_server import refuse
from tests.client.command.support import (
    HOSTILE,
    OTHER,
    Code,
    is_inert,
    lines_of,
    numbered,
    parsed,
)


@pytest.mark.parametrize(
    ("flags", "env", "colored"),
    [
        ([], {}, True),
        ([], {"NO_COLOR": "1"}, False),
        ([], {"TERM": "dumb"}, False),
        (["--color", "never"], {}, False),
        (["--color", "always"], {"NO_COLOR": "1"}, True),
    ],
)
def test_colour_on_a_terminal(on_terminal, flags, env, colored):
    shown = on_terminal("stdout", "explain", "a good one", *flags, env=env)
    assert ("\x1b[" in shown, "[good]" in shown) == (colored, not colored)


def test_the_progress_bar_shows_on_a_terminal_and_is_erased(on_terminal, pith, tmp_path):
    path = tmp_path / "input.jsonl"
    path.write_bytes(numbered(4))
    shown = on_terminal("stderr", "predict", "--input", path)
    assert " 50%  2 done" in shown
    assert shown.endswith("\r\x1b[K")
    assert on_terminal("stderr", "predict", "--input", path, "--no_progress") == ""
    assert pith("predict", "--input", path).stderr == ""


@pytest.mark.parametrize("command", ["explain", "score --spans 0:1", "predict", "tokenize"])
def test_texts_ids_and_labels_cannot_command_the_terminal(pith, server, command):
    server.label = HOSTILE
    arguments = [*command.split(), "--input", "-"]
    feed = lines_of({"id": HOSTILE, "text": HOSTILE})
    assert is_inert(pith(*arguments, feed=feed).stdout)
    result = pith(*arguments, "--json", feed=feed)
    assert is_inert(result.stdout)
    assert parsed(result)[0]["id"] == HOSTILE


def test_errors_and_models_cannot_command_the_terminal(pith, server):
    server.label = HOSTILE
    assert is_inert(pith("models").stdout + pith("models", "show", "sst2").stdout)
    server.before = lambda _, context: refuse(context, Code.INTERNAL, "BROKEN", HOSTILE)
    result = pith("predict", "a", "--json", code=OTHER)
    assert is_inert(result.stdout + result.stderr)
    assert parsed(result)[0]["error"]["message"] == HOSTILE
