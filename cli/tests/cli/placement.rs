//! Cores, memory, labels and GPUs. No test needs a GPU: a device is only a name, and NVML is a mock.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::process::Command;

use morphgrid_testbed::eventually;
use serde_json::{Value, json};

use crate::support::{DIGITS, Ran, Running, Sandbox};

const SHOW: &str =
    "import os\ndef f(x): return [os.environ[name] for name in ('CUDA_VISIBLE_DEVICES', 'OMP_NUM_THREADS')]";

/// Its findings' causes are the different things that its tasks saw.
fn showing(resources: &str) -> Sandbox {
    let campaign = format!(
        "[target]\npython = 'm:f'\n{DIGITS}[relations.r]\nexpect = 'False'\ncause = 'fx'\n[resources]\n{resources}"
    );
    Sandbox::with(&[("m.py", SHOW), ("campaign.toml", &campaign)])
}

fn seen(command: &mut Command) -> Value {
    Ran::of(command).json(1)["findings"].as_array().unwrap().iter().map(|found| found["cause"].clone()).collect()
}

#[test]
fn a_task_without_gpus_sees_none_and_as_many_threads_as_it_has_cores() {
    let sandbox = showing("");
    let run = |flags: &[&str]| {
        let mut command = sandbox.command(&[&["run", ".", "--json"], flags].concat());
        seen(command.env("CUDA_VISIBLE_DEVICES", "0,1").env("OMP_NUM_THREADS", "99"))
    };
    assert_eq!(run(&[]), json!([["", "1"]]));
    assert_eq!(run(&["--set", "resources.cpus=3"]), json!([["", "3"]]));
    assert_eq!(run(&["--set", "target.env={OMP_NUM_THREADS='5', CUDA_VISIBLE_DEVICES='0'}"]), json!([["", "5"]]));
}

#[test]
fn a_local_command_stretches_to_what_the_campaign_asks_except_for_gpus() {
    let sandbox = showing("cpus = 512\nmemory = '64TiB'\nlabels = { zone = 'far' }");
    assert_eq!(seen(&mut sandbox.command(&["run", ".", "--json", "--jobs=1", "--memory=1GB"])), json!([["", "512"]]));
    for command in ["run", "check"] {
        let ran = sandbox.morphgrid(&[command, ".", "--set", "resources.gpus=2", "--gpus=7"]);
        ran.exited(2).said(&["needs 2 GPUs, and this machine offers 1"]);
    }
}

/// Logs when each call begins and ends. It waits for a second device to be in use, so that calls must overlap.
const SHARER: &str = "import os, time
def note(word):
    with open(os.environ['LOG'], 'a') as log:
        print(os.environ['CUDA_VISIBLE_DEVICES'], word, file=log)
def f(x):
    note('begins')
    while len({line.split()[0] for line in open(os.environ['LOG'])}) < 2:
        time.sleep(0.01)
    time.sleep(0.005)
    note('ends')
    return [x]
";

#[test]
fn tasks_that_run_at_once_have_devices_of_their_own() {
    let sandbox = showing("gpus = 2");
    sandbox.write("m.py", SHARER);
    let flags = ["--jobs=4", "--gpus=0,1,2,3,4", "--count=200", "--no-cache", "--set", "relations.r.expect='True'"];
    assert_eq!(sandbox.run(0, &flags)["groups"]["held"], 200);
    let (log, mut busy) = (sandbox.read("../log"), BTreeMap::new());
    for (devices, word) in log.lines().map(|line| line.split_once(' ').unwrap()) {
        assert_eq!(BTreeSet::from_iter(devices.split(',')).len(), 2);
        for device in devices.split(',') {
            assert_ne!(busy.insert(device, word).unwrap_or("ends"), word, "two calls were on GPU {device} at once");
        }
    }
    assert_eq!(busy.len(), 4);
}

/// The calls of NVML that a worker makes, for two devices whose model is in the file `$LOG.model`.
const NVML: &str = r#"#include <stdio.h>
#include <stdlib.h>
int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, size_t *device) { *device = index + 1; return 0; }
int nvmlDeviceGetUUID(size_t device, char *text, unsigned room) { snprintf(text, room, "GPU-%zu", device); return 0; }
int nvmlSystemGetDriverVersion(char *text, unsigned room) { snprintf(text, room, "570.1"); return 0; }
int nvmlDeviceGetName(size_t device, char *text, unsigned room) {
    char path[4096];
    snprintf(path, sizeof path, "%s.model", getenv("LOG"));
    FILE *file = fopen(path, "r");
    return file && fgets(text, room, file) ? fclose(file) : 999;
}
"#;

fn with_nvml(sandbox: &Sandbox) -> impl Fn(&[&str]) -> Command {
    sandbox.write("../driver/nvml.c", NVML);
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-o", "libnvidia-ml.so.1", "nvml.c"]).current_dir(sandbox.path("../driver"));
    Ran::of(&mut compile).exited(0);
    |flags| {
        let mut command = sandbox.command(&[&["run", ".", "--json"], flags].concat());
        command.env("LD_LIBRARY_PATH", sandbox.path("../driver")).env_remove("CUDA_VISIBLE_DEVICES");
        command
    }
}

#[test]
fn gpus_come_from_the_flag_or_else_the_variable_or_else_the_driver() {
    let sandbox = showing("gpus = 2");
    let run = with_nvml(&sandbox);
    assert_eq!(seen(&mut run(&[])), json!([["GPU-1,GPU-2", "1"]]));
    assert_eq!(seen(run(&["--no-cache"]).env("CUDA_VISIBLE_DEVICES", "5,3")), json!([["5,3", "1"]]));
    assert_eq!(seen(run(&["--no-cache", "--gpus=8,9"]).env("CUDA_VISIBLE_DEVICES", "5,3")), json!([["8,9", "1"]]));
    Ran::of(run(&[]).env("CUDA_VISIBLE_DEVICES", "")).exited(2).said(&["offers 0"]);
    Ran::of(&mut run(&["--gpus=none"])).exited(2).said(&["offers 0"]);
}

#[test]
fn calls_are_shared_between_gpus_of_one_model_only() {
    let sandbox = showing("gpus = 1");
    sandbox.write("m.py", "import time\ndef f(x): return time.sleep(0.02)");
    let run = with_nvml(&sandbox);
    let reused = [("A100", "--gpus=0"), ("A100", "--gpus=1"), ("H100", "--gpus=1")].map(|(model, flag)| {
        sandbox.write("../log.model", model);
        Ran::of(&mut run(&[flag, "--set", "relations.r.expect='True'"])).json(0)["executions"]["reused"].clone()
    });
    assert_eq!(reused, [0, 10, 0]);
}

/// Logs the devices that it sees, and waits until another campaign has logged others.
const NEIGHBOUR: &str = "import os, time
def f(x):
    with open(os.environ['LOG'], 'a') as log:
        print('on', os.environ['CUDA_VISIBLE_DEVICES'], file=log)
    while len(set(open(os.environ['LOG']))) < 2:
        time.sleep(0.01)
";

#[test]
fn a_worker_offers_what_it_is_told_and_runs_cpu_tasks_beside_a_gpu_task() {
    let sandbox = showing("labels = ['zone=a', 'ssd']");
    sandbox.write("m.py", NEIGHBOUR);
    let (_coordinator, address) = sandbox.coordinator(&[]);
    let start = |arguments: &[&str]| sandbox.start(&[arguments, &["--json", "--coordinator", &address]].concat());
    let _worker = start(&["worker", "--jobs=2", "--memory=3GB", "--gpus=6", "--label=zone=a", "--label=ssd"]);
    let workers = || start(&["workers"]).finish().json(0);
    eventually("the worker joins", || workers()[0].is_object());
    let offered = workers()[0].clone();
    let offered = json!(["jobs", "memory", "gpus", "labels"].map(|part| &offered[part]));
    assert_eq!(offered, json!([2, 3_000_000_000u64, 1, {"ssd": "", "zone": "a"}]));

    let submit = |gpus| start(&["submit", ".", "--wait", "--set", "relations.r.expect='True'", "--set", gpus]);
    let with_gpu = submit("resources.gpus=1");
    eventually("the GPU is in use", || sandbox.read("../log").contains("on 6"));
    for submitted in [submit("resources.gpus=0"), with_gpu] {
        assert_eq!(submitted.finish().json(0)["groups"]["held"], 10);
    }
    assert_eq!(BTreeSet::from_iter(sandbox.read("../log").lines()), ["on ", "on 6"].into());
}

/// Writes a wheel of the package `own`, in the version that it is given, into a folder of that name.
const MAKE_WHEEL: &str = "import os, sys, zipfile
v = sys.argv[1]
os.mkdir(v)
with zipfile.ZipFile(f'{v}/own-{v}-py3-none-any.whl', 'w') as wheel:
    wheel.writestr('own.py', f'VERSION = {v}')
    wheel.writestr(f'own-{v}.dist-info/METADATA', f'Metadata-Version: 2.1\\nName: own\\nVersion: {v}\\n')
    wheel.writestr(f'own-{v}.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n')
    wheel.writestr(f'own-{v}.dist-info/RECORD', '')
";

#[test]
fn a_worker_that_cannot_get_the_resolved_versions_leaves_the_campaign_to_others() {
    let sandbox = showing("");
    let waits = "import os, own, time\ndef f(x):\n    print(file=open(os.environ['LOG'], 'a'), flush=True)\n    while not os.path.exists(os.environ['LOG'] + '.go'): time.sleep(0.01)\n    return own.VERSION";
    sandbox.write("m.py", waits);
    let (_coordinator, address) = sandbox.coordinator(&[]);
    let command = |arguments: &[&str]| sandbox.command(&[arguments, &["--json", "--coordinator", &address]].concat());
    let worker_with = |version: &str| {
        Ran::of(Command::new("python3").args(["-c", MAKE_WHEEL, version]).current_dir(sandbox.path(".."))).exited(0);
        let mut worker = command(&["worker", "--jobs=1", "--data", &format!("../data-{version}")]);
        worker.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", sandbox.path(&format!("../{version}")));
        Running::of(worker.stderr(File::create(sandbox.path(&format!("../said-{version}"))).unwrap()))
    };
    let _first = worker_with("1");
    let settings = ["--set", "target.requirements=['own']", "--set", "target.timeout='100s'"];
    let submitted = Running::of(&mut command(&[&["submit", ".", "--wait"], &settings[..]].concat()));
    eventually("the first worker has prepared it", || !sandbox.read("../log").is_empty());
    let _second = worker_with("2");
    eventually("the second gives up", || sandbox.read("../said-2").contains("cannot install the campaign's versions"));
    sandbox.write("../log.go", "");
    let result = submitted.finish().json(1);
    assert_eq!([&result["findings"][0]["cause"], &result["findings"][0]["count"]], [1, 10]);
}

#[test]
fn a_malformed_offer_is_refused() {
    let sandbox = showing("");
    for (flag, said) in [
        ("--gpus=0,0", "GPU 0 stands twice"),
        ("--gpus=all", "`all` is no GPU"),
        ("--memory=16", "with its unit"),
        ("--label==a", "needs a key"),
    ] {
        sandbox.morphgrid(&["run", ".", flag]).exited(2).said(&[said]);
    }
}
