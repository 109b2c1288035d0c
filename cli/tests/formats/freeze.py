"""Stores what today's binary writes, for later ones to open: `freeze.py FOLDER`, where that has `campaigns/`.

Each campaign is finished once and stopped on its way once, both by `run` and on a coordinator. A folder is frozen when
its format is released, and never changed afterwards.
"""

import json
import shutil
import signal
import sys
import tarfile
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "readers"))
from sandbox import BINARY, Sandbox, eventually

SLOWLY = {"SLOW_BY": "0.02", "MORPHGRID_ALLOW_ENV": "SLOW_BY"}
STOPPED_SEED = "--seed=7"


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", 0
    return None if Path(member.name).name in ("environments", "scratch") else member


def freeze(folder, sandbox):
    def ask(*arguments):
        process = sandbox.start(BINARY, *arguments, "--json")
        return json.loads(process.communicate()[0])

    def is_under_way(id):
        return sum(ask("status", id)["groups"].values()) > 0

    shutil.copytree(folder / "campaigns", sandbox.work, dirs_exist_ok=True)
    campaigns, elsewhere = sorted(path.name for path in sandbox.work.glob("*.toml")), f"--data={sandbox.root / 'other'}"
    sandbox.environment["USER"] = "someone"
    digests = {name: ask("run", name, STOPPED_SEED, elsewhere)["digest"] for name in campaigns}
    finished, stopped = [ask("run", name) for name in campaigns], []
    for name in campaigns:
        running = sandbox.start(BINARY, "run", name, STOPPED_SEED, "--json", "--jobs=1", **SLOWLY)
        time.sleep(4)
        running.send_signal(signal.SIGINT)
        result = json.loads(running.communicate()[0])
        assert result["state"] == "interrupted"
        stopped.append({"id": result["id"], "campaign": name, "digest": digests[name]})
    expected = {
        "run": {"finished": finished, "stopped": stopped, "corpus": sandbox.morphgrid(0, "corpus", "export", "kept")}
    }

    sandbox.coordinator()
    coordinator = sandbox.processes[-1]
    worker = sandbox.start(BINARY, "worker", "--name=w", elsewhere)
    finished, stopped = [ask("submit", name, "--wait") for name in campaigns], []
    worker.terminate()
    worker = sandbox.start(BINARY, "worker", "--name=w", "--jobs=1", elsewhere, **SLOWLY)
    for name in campaigns:
        id = ask("submit", name, STOPPED_SEED)["id"]
        eventually("it is under way", lambda id=id: is_under_way(id))
        assert ask("pause", id)["state"] == "paused"
        stopped.append({"id": id, "campaign": name, "digest": digests[name]})
    corpus = sandbox.morphgrid(0, "corpus", "export", "kept")
    expected["coordinator"] = {"finished": finished, "stopped": stopped, "corpus": corpus}
    for process in (worker, coordinator):
        process.terminate()
        process.wait()

    with tarfile.open(folder / "data.tar.gz", "w:gz") as archive:
        archive.add(sandbox.root / "data", "data", filter=anonymous)
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
    result = next(result for result in finished if result["mutation"])
    (folder / "result.json").write_text(json.dumps(result, indent=1) + "\n")
    (folder / "campaign.schema.json").write_text(sandbox.morphgrid(0, "schema"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, Sandbox(Path(root)) as sandbox:
        freeze(Path(sys.argv[1]), sandbox)
