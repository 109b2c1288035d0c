"""Serves the names of Unicode's first blocks with Datasette, on port 8001 of this machine.

Any arguments go on to `datasette serve`.
"""

import sqlite3
import sys
import tempfile
import unicodedata
from contextlib import closing
from pathlib import Path

from datasette.cli import cli

SCHEMA = """
CREATE TABLE characters (code INTEGER PRIMARY KEY, name TEXT, category TEXT, direction TEXT, number REAL);
CREATE VIRTUAL TABLE characters_fts USING fts5(name, content="characters", content_rowid="code");
"""


def fill(path: Path) -> None:
    named = [character for character in map(chr, range(0x3000)) if unicodedata.name(character, "")]
    rows = [
        (
            ord(character),
            unicodedata.name(character),
            unicodedata.category(character),
            unicodedata.bidirectional(character),
            unicodedata.numeric(character, None),
        )
        for character in named
    ]
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(SCHEMA)
        database.executemany("INSERT INTO characters VALUES (?, ?, ?, ?, ?)", rows)
        database.execute("INSERT INTO characters_fts (characters_fts) VALUES ('rebuild')")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "unicode.db")
        fill(file)
        cli(["serve", "--immutable", str(file), *sys.argv[1:]])
