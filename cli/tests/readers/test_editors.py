"""The campaign's JSON Schema against the real reader, and the completions in a real shell."""

import json
import re
import subprocess

import pytest
import tomllib
from jsonschema import Draft7Validator
from sandbox import BINARY, REPOSITORY

SCHEMA = json.loads((REPOSITORY / "cli/campaign.schema.json").read_text())
VALIDATOR = Draft7Validator(SCHEMA)
TABLES = {"": SCHEMA} | {name: it for name, it in SCHEMA["definitions"].items() if "properties" in it}

NUMBERS = "sources = { generate = '1', count = 1 }\n"
RELATION = "relations.r = { followup = 'x', expect = 'True' }\n"
PYTHON = "target.python = 'math:sin'\n" + NUMBERS + RELATION
COMMAND = "target.command = ['cat']\n" + NUMBERS + RELATION
HTTP = "target.http = { url = 'http://127.0.0.1:9/', paging.by = 'link' }\n" + NUMBERS + RELATION
SEARCH = PYTHON.replace("count = 1", "count = 1, strategy = ['search', 'partition']") + "coverage.of = 'm.py'"
NETWORK = "target.onnx = 'onnx/model.onnx'\nsources.files = 'onnx/pictures'\n"
TORCH = "target.torch = 'm:f'\n" + NUMBERS
SOLVER = "target.solver = ['z3']\nsources.files = 'solver/formulas'\n"
FUSION = SOLVER + "relations.r.use = 'smt.fusion'"
SQL = "target.sql = ['sqlite3']\nsources = { use = 'sql.databases', count = 1 }\nrelations.r.use = 'sql.tlp'"
COMPILER = "target.compiler = ['cc']\nsources = { use = 'c.csmith', count = 1 }\nrelations.r.use = 'c.emi'"

# For each table: its path in a campaign, and campaigns in which it takes different keys.
USES = {
    "": ("", [PYTHON]),
    "target": ("target.", [PYTHON, FUSION, SQL, COMPILER]),
    "http": ("target.http.", [HTTP]),
    "paging": ("target.http.paging.", [HTTP]),
    "sources": ("sources.", [COMMAND, SEARCH, SQL, COMPILER]),
    "relation": (
        "relations.r.",
        [
            PYTHON,
            PYTHON.replace(RELATION, "relations.r.compose = []"),
            FUSION,
            COMPILER,
            *(TORCH + f"relations.r.use = 'neural.{name}'" for name in ("deepsearch", "deepxplore", "dlfuzz")),
        ],
    ),
    "hook": ("relations.r.when.", [PYTHON]),
    "fuzz": ("fuzz.", [PYTHON]),
    "mutants": ("mutants.", [PYTHON + "mutants.of = 'm.py'"]),
    "discover": ("discover.", [PYTHON]),
    "external": ("external.", ["external.command = ['true']"]),
    **{name: (f"{name}.", [PYTHON]) for name in ("resources", "budget", "coverage", "select", "schedule", "noise")},
}


@pytest.fixture
def refusal(sandbox):
    sandbox.write("m.py", "def f(x): return x")
    for template in ("onnx", "solver"):
        sandbox.morphgrid(0, "init", template, template)

    def of(campaign, setting):
        sandbox.write("campaign.toml", campaign)
        return json.loads(sandbox.morphgrid(2, "check", ".", "--json", "--set", setting))["error"]

    return of


def listed(before, message):
    found = re.search(f"{before} (.*)", message)
    assert found, message
    return set(found[1].split(", "))


@pytest.mark.parametrize("table", TABLES)
def test_the_schema_has_the_keys_that_the_reader_takes(refusal, table):
    if table == "fusion":
        messages = [refusal(FUSION, "relations.r.functions=[{zzzzzz=1}]")]
    else:
        path, campaigns = USES[table]
        messages = [refusal(campaign, f"{path}zzzzzz=1") for campaign in campaigns]
    assert set().union(*(listed(" takes", message) for message in messages)) == set(TABLES[table]["properties"])


@pytest.mark.parametrize(
    ("table", "key", "campaign"),
    [
        ("target", "input", COMMAND),
        ("target", "quantize", NETWORK + RELATION),
        ("target", "engine", NETWORK + RELATION),
        ("target", "dialect", SQL),
        ("http", "method", HTTP),
        ("paging", "by", HTTP),
        ("sources", "method", SEARCH),
        ("sources", "combine", SEARCH),
        ("relation", "constraint", TORCH + "relations.r.use = 'neural.deepxplore'"),
        ("relation", "strategy", TORCH + "relations.r.use = 'neural.dlfuzz'"),
        ("mutants", "equivalence", PYTHON + "mutants.of = 'm.py'"),
        ("fuzz", "select", PYTHON),
        ("select", "strategy", PYTHON),
    ],
    ids=lambda it: it[:12],
)
def test_the_schema_has_the_choices_that_the_reader_takes(refusal, table, key, campaign):
    described = TABLES[table]["properties"][key]
    choices = described.get("enum") or described["anyOf"][0]["enum"]
    assert listed("must be one of", refusal(campaign, f"{USES[table][0]}{key}='zzzzzz'")) == set(choices)


def test_every_campaign_of_the_repository_and_of_the_manual_is_valid_and_slips_are_not():
    folders = ("examples", "bench/campaigns", "cli/templates", "cli/tests", "deploy/tests/campaigns")
    files = [path for folder in folders for path in (REPOSITORY / folder).rglob("*.toml") if path.stem != "Cargo"]
    texts = [(path, path.read_text()) for path in files if "fetched" not in path.parts]
    for page in [REPOSITORY / "README.md", *(REPOSITORY / "docs").glob("*.md")]:
        texts += [(page, text) for text in re.findall(r"```toml\n((?:\[|#|name).*?)```", page.read_text(), re.S)]
    assert len(texts) > 70
    errors = [(path, error.message) for path, text in texts for error in VALIDATOR.iter_errors(tomllib.loads(text))]
    assert errors == []
    for slip in ("target.pyton = 'm:f'", "relations.r.expect = true", "sources.count = 0", "target.timeout = 5"):
        assert not VALIDATOR.is_valid(tomllib.loads(slip)), slip


def test_init_points_editors_to_the_schema_that_the_command_prints(sandbox):
    sandbox.morphgrid(0, "init")
    directive, path = sandbox.read("campaign.toml").splitlines()[0].split()
    assert directive == "#:schema"
    assert json.loads(sandbox.read(path)) == json.loads(sandbox.morphgrid(0, "schema")) == SCHEMA
    Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("su", ["submit"]), ("run . --no-c", ["--no-cache"]), ("init s", ["serve", "solver", "sql"])],
)
def test_bash_completes_commands_flags_and_templates(typed, offered):
    script = """source <("$0" completions bash); COMP_WORDS=(morphgrid "$@"); COMP_CWORD=$#
        _morphgrid morphgrid "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    completed = subprocess.run(["bash", "-c", script, BINARY, *typed.split()], capture_output=True, text=True)
    assert completed.stdout.split() == offered, completed.stderr
