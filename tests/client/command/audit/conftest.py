import json

import pytest

from tests.client.command.audit.bag_server import BagServer, reviews
from tests.client.command.support import lines_of


@pytest.fixture
def server():
    fake = BagServer()
    yield fake
    fake.stop()


class Audit:
    """A file of inputs and an output folder."""

    def __init__(self, pith, folder):
        self.pith = pith
        self.data = folder / "data.jsonl"
        self.output = folder / "out"
        self.arguments = ("audit", "--data", self.data, "--output", self.output)
        self.write(reviews(40))

    def write(self, records):
        self.data.write_bytes(lines_of(*records))

    def __call__(self, *flags, **options):
        """Returns results.json, and keeps the process as `last`."""
        self.last = self.pith(*self.arguments, *flags, **options)
        if self.last.returncode == 0:
            return json.loads((self.output / "results.json").read_text())
        return None


@pytest.fixture
def audit(pith, tmp_path):
    return Audit(pith, tmp_path)
