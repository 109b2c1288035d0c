"""The `morphgrid` command, as a user of a deployed cluster runs it."""

import json
import zipfile

from support import HERE, ROOT, eventually, run

SLOW = HERE / "campaigns/slow"


class Client:
    def __init__(self, binary, folder, **flags):
        self.binary, self.folder = binary, folder
        self.variables = {f"MORPHGRID_{flag.upper()}": str(value) for flag, value in flags.items()}

    def __call__(self, *arguments, status=0):
        done = run(self.binary, *arguments, "--json", "--data", self.folder, env=self.variables, status=status)
        return json.loads(done.stdout)

    def workers(self):
        """Those that take work, by name."""
        return {worker["name"]: worker for worker in self("workers") if not worker["draining"]}

    def goes_on(self, campaign, after):
        """Fails unless the campaign is still running, and gets further."""
        before = self("status", campaign)
        assert before["state"] == "running", f"it was {before['state']} after {after}"
        what = f"the campaign goes on from {before['progress']:.0%} after {after}"
        eventually(what, lambda: self("status", campaign)["groups"]["held"] > before["groups"]["held"])

    def ends_as(self, campaign, expected):
        eventually("the campaign ends", lambda: self("status", campaign)["ended"], seconds=400)
        result = self("report", campaign, status=1)
        print(f"digest {result['digest']}, and {expected['digest']} in a local run; {result['groups']}")
        assert (result["state"], result["groups"]) == ("finished", expected["groups"])
        assert result["digest"] == expected["digest"]

    def finds_workers_equipped_and_confined(self):
        for campaign in (ROOT / "examples/edit-distance", self.needing_pip(), HERE / "campaigns/confined"):
            assert self("submit", campaign, "--wait")["groups"]["held"] > 0

    def needing_pip(self):
        """It brings its own wheel, and so needs no index."""
        campaign = self.folder.with_name("needing-pip")
        campaign.mkdir()
        with zipfile.ZipFile(campaign / "double-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr("double.py", "def double(x): return 2 * x")
            wheel.writestr("double-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: double\nVersion: 1\n")
            wheel.writestr("double-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr("double-1.dist-info/RECORD", "")
        (campaign / "campaign.toml").write_text(
            'target = { python = "double:double", requirements = ["./double-1-py3-none-any.whl"] }\n'
            'sources = { generate = "randint(0, 99)", count = 5 }\n'
            'relations.doubles.expect = "fx == x + x"\n'
        )
        return campaign
