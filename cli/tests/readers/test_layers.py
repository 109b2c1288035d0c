"""Imports run one way, as ARCHITECTURE.md says."""

import tomllib
from sandbox import REPOSITORY

TOOLS = {folder.name for folder in (REPOSITORY / "tools").iterdir()}
MAY_IMPORT = {
    "engine": set(),
    "proto": set(),
    "report": {"engine"},
    "coordinator": {"engine", "proto", "report"},
    "worker": {"engine", "proto", *TOOLS},
    **{f"tools/{tool}": {"engine"} for tool in TOOLS},
}


def test_no_crate_imports_one_above_or_beside_it():
    for crate, allowed in MAY_IMPORT.items():
        needs = tomllib.loads((REPOSITORY / crate / "Cargo.toml").read_text())["dependencies"]
        assert {name.removeprefix("morphgrid-") for name in needs if name.startswith("morphgrid")} <= allowed, crate
