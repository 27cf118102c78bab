"""Writes the seeds of records_fuzzer into the folder given."""

import csv
import io
import json
import sys
from pathlib import Path

ROWS = [
    {"id": 1, "text": 'A "café", twice;\nor more', "text_pair": "", "label": "good"},
    {"id": "b", "text": "很好吃", "text_pair": "yes", "label": ["a", 2]},
]
READS_LABELS = b"\x80"


def table(delimiter):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(ROWS[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(ROWS)
    return text.getvalue()


TEXTS = {
    "csv": table(","),
    "tsv": table("\t"),
    "titled": "sep=;\nReviews\n\n" + table(";"),
    "array": json.dumps(ROWS, indent=1),
    "one-hot": 'text,label\na,[0. 1.]\nb,"(True, False)"\n',
    "lists": "text;label\na;['é\\xa0b' \"it's\"]\nb;{x,1.0}\nc;[np.int64(1)]\n",
    "jsonl": "".join(json.dumps(row | {"explanations": [{"units": [0]}]}) + "\n" for row in ROWS),
}

for name, text in TEXTS.items():
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"):
        seed = READS_LABELS + text.encode(encoding, "replace")
        Path(sys.argv[1], f"{name}-{encoding}").write_bytes(seed)
