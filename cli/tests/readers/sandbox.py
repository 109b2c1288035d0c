"""A folder to write campaigns in, ways to run the binary there, and the campaigns that several tests share."""

import json
import os
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

REPOSITORY = Path(__file__).parents[3]
BINARY = os.environ.get("MORPHGRID_BINARY", REPOSITORY / "target/debug/morphgrid")

HOSTILE = (
    "</script><img src=x onerror=alert(1)><!-- ]]> &amp; \"'\\ `` ``` | [a](http://h.invalid) @all {{script}} "
    "\x1b[31m\x07\u202e\uffff\n# end"
)

PRICES = '''def total(prices):
    """What a basket costs, in cents."""
    if not prices:
        raise ValueError("an empty basket")
    amount = 0
    for price in prices:
        amount += price
    if len(prices) > 6 and 13 in prices:
        amount -= prices[0]  # the planted fault
    if amount > 9000:
        return 9000
    return amount
'''

# While the file `$SLOW` exists it crawls, so that a test can look at a campaign that is under way.
TILL = """import os, time
from prices import total
def f(prices):
    if os.path.exists(os.environ["SLOW"]):
        time.sleep(0.01)
    return total(prices) if prices != [7, 7] else 1 // 0
"""

SHOP = """name = "shop"
[target]
python = "till:f"
[sources]
generate = "[randint(1, 20) for _ in range(randint(1, 9))]"
count = 300
[relations.order]
about = "The order of the items does not matter."
followup = "shuffled(x)"
expect = "fy == fx"
[relations.more]
followup = "x + [randint(21, 30)]"
expect = "fy > fx - 21"
[relations.pair]
followup = "[x[0], 7]"
expect = "fy > 0"
[mutants]
of = ["prices.py"]
overlays = "overlays/*"
matrix = true
[coverage]
of = ["prices.py"]
"""


def eventually(what, holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline, f"it never came true that {what}"
        time.sleep(0.1)
    return found


def get(url, **headers):
    """The status and the body; 0 if nothing listens."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, headers=headers), timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()
    except OSError:
        return 0, ""


class Sandbox:
    def __init__(self, root):
        self.root, self.work, self.slow, self.processes = root, root / "work", root / "slow", []
        self.work.mkdir()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MORPHGRID_", "OTEL_"))}
        self.environment = {
            **inherited,
            "SLOW": str(self.slow),
            "MORPHGRID_ALLOW_ENV": "SLOW",
            "MORPHGRID_DATA": str(root / "data"),
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            with process:
                process.kill()

    def write(self, path, text):
        (self.work / path).parent.mkdir(parents=True, exist_ok=True)
        (self.work / path).write_text(text)

    def read(self, path):
        return (self.work / path).read_text()

    def url(self, path):
        return (self.work / path).as_uri()

    def write_shop(self):
        self.write("campaign.toml", SHOP)
        self.write("prices.py", PRICES)
        self.write("till.py", TILL)
        self.write("overlays/doubled/prices.py", PRICES.replace("+= price", "+= 2 * price").replace("n 9000", "n 0"))
        self.write("overlays/same/prices.py", PRICES)
        self.write("overlays/broken/prices.py", PRICES.replace("def total", "def"))

    def write_hostile(self):
        quoted, module = json.dumps(HOSTILE), "<b>&'\"`m"
        body = "    if x[-1] == '!':\n        raise ValueError(x)\n    return x + '.'\n"
        source = f"def f(x):  # {HOSTILE.splitlines()[0]}\n{body}"
        self.write(f"{module}/subject.py", source)
        self.write("m.py", f"import sys\nsys.path.insert(0, {module!r})\nfrom subject import f\n")
        files = json.dumps([f"{module}/subject.py"])
        self.write(
            "campaign.toml",
            f"""name = {quoted}
            target.python = "m:f"
            sources = {{ file = "cases.json" }}
            mutants.of = {files}
            coverage.of = {files}
            [relations.{quoted}]
            about = {quoted}
            followup = "x + '<i>'"
            cause = "x"
            expect = "fy == fx or '</pre>' == x"
            """,
        )
        self.write("cases.json", json.dumps([HOSTILE, HOSTILE + "!"]))

    def start(self, *command, **variables):
        """Its standard error goes to the file `process.log`."""
        log = self.root / f"{len(self.processes)}.log"
        with log.open("w") as errors:
            environment = {**self.environment, **variables}
            process = subprocess.Popen(
                command, cwd=self.work, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
            )
        process.log = log
        self.processes.append(process)
        return process

    def morphgrid(self, code, *arguments, **variables):
        process = self.start(BINARY, *arguments, **variables)
        printed = process.communicate(timeout=300)[0]
        assert process.returncode == code, process.log.read_text()
        return printed

    def run(self, code, *more, **variables):
        return json.loads(self.morphgrid(code, "run", ".", "--json", *more, **variables))

    def coordinator(self, *more, **variables):
        """Later commands use it. Gives the URL of its HTTP."""
        process = self.start(
            BINARY, "coordinator", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--json", *more, **variables
        )
        bound = json.loads(process.stdout.readline())
        self.environment["MORPHGRID_COORDINATOR"] = bound["listen"]
        return f"http://{bound['http']}"

    def submit(self, *more):
        return self.morphgrid(0, "submit", ".", *more).strip()

    def said(self, process, before):
        """The word that follows `before` in its log, once that is there."""
        return eventually(f"it says {before!r}", lambda: process.log.read_text().partition(before)[2].split())[0]
