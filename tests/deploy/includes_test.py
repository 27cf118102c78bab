"""scripts/check_includes.py, on small trees and on this one."""

import subprocess
import sys

import pytest

from tests.support.paths import ROOT


def check(root):
    command = [sys.executable, ROOT / "scripts" / "check_includes.py"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)


def test_this_tree_passes():
    result = check(ROOT)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("includes", "fault"),
    [
        (["core/a/x/1.h core/b/1.h", "core/b/2.h core/a/y/1.h"], "circle"),
        (["core/a/1.h core/b/1.h", "core/b/1.h core/c/1.h", "core/c/1.h core/a/2.h"], "circle"),
        (["core/a/1.h core/a/x/1.h", "core/a/x/2.h core/a/2.h"], "circle"),
        (["core/a/1.h server/1.h"], "core must not use server"),
        (["client/1.h core/text/1.h"], "client must not use core/text"),
        (["client/1.h core/base/1.h", "core/a/1.h core/a/2.h", "core/a/2.h core/a/1.h"], ""),
    ],
)
def test_includes_must_point_one_way(tmp_path, includes, fault):
    for user, used in map(str.split, includes):
        for name, text in ((used, ""), (user, f'#include "{used}"\n')):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            with (tmp_path / name).open("a") as file:
                file.write(text)
    result = check(tmp_path)
    assert result.returncode == bool(fault)
    assert fault in result.stderr
