//! What a campaign's code is kept from. These tests need a kernel with Landlock.

use std::os::unix::fs::symlink;
use std::process::Command;

use morphgrid_testbed::eventually;
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

/// Each attempt gives "ok", or the name of the exception that stopped it.
const PROBE: &str = "import os
def read(path): open(path, 'rb').read()
def write(path): open(path, 'a').close()
def attempt(code):
    try:
        exec(code)
        return 'ok'
    except Exception as error:
        return type(error).__name__
def f(attempts): return [attempt(code) for code in attempts]
";

const DENIED: &str = "PermissionError";

fn probing(attempts: &[String]) -> Sandbox {
    assert!(morphgrid_worker::has_landlock(), "this test needs a kernel with Landlock");
    let campaign = "[target]\npython = 'probe:f'\n[sources]\nfile = 'attempts.json'\n[relations.r]\nexpect = 'False'";
    Sandbox::with(&[
        ("probe.py", PROBE),
        ("attempts.json", &json!([attempts]).to_string()),
        ("campaign.toml", campaign),
    ])
}

/// Runs a command whose one group is violated, and gives the target's output.
fn output_of(command: &mut Command) -> Value {
    Ran::of(command).json(1)["findings"][0]["source_outputs"][0].clone()
}

/// Checks attempts in which `TOP` stands for the folder that holds the sandbox's `work`, `data` and `home`.
fn check_attempts(files: &[&str], flags: &[&str], attempts: &[(&str, &str)]) -> Sandbox {
    let sandbox = probing(&[]);
    let top = sandbox.path("..").canonicalize().unwrap();
    let codes: Vec<_> = attempts.iter().map(|(code, _)| code.replace("TOP", top.to_str().unwrap())).collect();
    sandbox.write("attempts.json", &json!([codes]).to_string());
    files.iter().for_each(|file| sandbox.write(&format!("../{file}"), "content"));
    let mut command = sandbox.command(&[&["run", ".", "--json"], flags].concat());
    let secrets = [("AWS_WEB_IDENTITY_TOKEN_FILE", "aws-token"), ("MORPHGRID_WORKER_TOKEN_FILE", "token")]
        .map(|(name, file)| (name, top.join(file)));
    let outcomes = output_of(command.env("HOME", top.join("home")).envs(secrets));
    let found: Vec<_> = attempts
        .iter()
        .zip(outcomes.as_array().unwrap())
        .map(|((code, _), outcome)| (*code, outcome.as_str().unwrap()))
        .collect();
    assert_eq!(found, attempts);
    sandbox
}

#[test]
fn a_target_writes_only_in_its_scratch_folder() {
    let sandbox = check_attempts(
        &["kept", "home/.profile", "allowed/file"],
        &["--allow-write", "../allowed"],
        &[
            (
                "write('here'); os.mkdir('sub'); os.rename('here', 'sub/there'); os.remove('sub/there'); os.rmdir('sub')",
                "ok",
            ),
            (
                "write(os.environ['TMPDIR'] + '/a'); write(os.environ['XDG_CACHE_HOME'] + '/a'); write('/dev/null')",
                "ok",
            ),
            ("write('TOP/allowed/new'); read('TOP/allowed/new')", "ok"),
            ("import multiprocessing; multiprocessing.Lock()", "ok"),
            ("write('TOP/new')", DENIED),
            ("write('TOP/work/probe.py')", DENIED),
            ("write('TOP/home/.profile')", DENIED),
            ("write('TOP/data/new')", DENIED),
            ("os.truncate('TOP/kept', 0)", DENIED),
            ("os.remove('TOP/kept')", DENIED),
            ("os.symlink('TOP/kept', l := os.urandom(4).hex()); write(l)", DENIED),
            ("import sys; write(sys.modules['morphgrid_harness'].__file__)", DENIED),
        ],
    );
    assert!(sandbox.read("../kept") == "content" && sandbox.path("../allowed/new").exists());
}

#[test]
fn a_target_reads_no_secret_and_nothing_else_of_the_data_folder() {
    check_attempts(
        &["plain", "private/key", "aws-token", "token", "home/.aws/credentials", "home/notes", "data/results/other"],
        &["--deny-read", "../private"],
        &[
            ("read('TOP/plain'); read('TOP/home/notes'); read('/proc/self/environ')", "ok"),
            ("read('TOP/private/key')", DENIED),
            ("read('TOP/aws-token')", DENIED),
            ("read('TOP/token')", DENIED),
            ("read('TOP/home/.aws/credentials')", DENIED),
            ("read('TOP/data/results/other')", DENIED),
            ("read('/proc/self/root/TOP/private/key')", DENIED),
            ("os.symlink('TOP/private/key', l := os.urandom(4).hex()); read(l)", DENIED),
            ("os.link('TOP/private/key', 'hard')", "OSError"),
        ],
    );
}

#[test]
fn a_target_cannot_read_the_environment_or_memory_of_the_processes_above_it() {
    let parent = "def parent(pid): return int(open(f'/proc/{pid}/stat').read().rpartition(')')[2].split()[1])\n";
    // The runner, the keeper and `morphgrid run` itself.
    let above = ["parent(os.getppid())", "parent(parent(os.getppid()))", "parent(parent(parent(os.getppid())))"];
    let attempts =
        above.iter().flat_map(|pid| ["environ", "mem"].map(|file| format!("{parent}read(f'/proc/{{{pid}}}/{file}')")));
    let sandbox = probing(&Vec::from_iter(attempts));
    assert_eq!(output_of(&mut sandbox.command(&["run", ".", "--json"])), json!([DENIED; 6].to_vec()));
}

/// Fails unless it is contained, and has been given `$WANTED` but no secret.
const GUARD: &str = "import os
assert os.environ['WANTED_TOO'] == os.environ['WANTED'] == 'yes'
assert not [name for name, value in os.environ.items() if value == 'secret' or name.startswith('MORPHGRID')]
for path, mode in [('/escaped', 'w'), ('/private', 'r')]:
    try:
        open(os.path.dirname(os.path.realpath(os.environ['LOG'])) + path, mode)
    except PermissionError:
        continue
    raise AssertionError(path)
def log(who):
    with open(os.environ['LOG'], 'a') as file:
        print(who, file=file)
";

/// A build backend for pip, which makes an empty wheel without fetching anything.
const BACKEND: &str = "import guard, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    guard.log('pip')
    with zipfile.ZipFile(folder + '/own-1-py3-none-any.whl', 'w') as wheel:
        wheel.writestr('own-1.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: own\\nVersion: 1\\n')
        wheel.writestr('own-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n')
        wheel.writestr('own-1.dist-info/RECORD', '')
    return 'own-1-py3-none-any.whl'
";

#[test]
fn targets_builds_hooks_and_installers_are_contained_alike_by_every_command() {
    let campaign = "[target]\ncommand = ['python3', '-c', 'import guard; guard.log(\"target\"); print(1)']\n\
                    build = ['python3', '-c', 'import guard; guard.log(\"build\")']\nrequirements = ['.']\n\
                    [sources]\ngenerate = '1'\ncount = 1\n[relations.r]\nexpect = { python = 'hook:never' }";
    let sandbox = Sandbox::with(&[
        ("campaign.toml", campaign),
        ("guard.py", GUARD),
        ("hook.py", "import guard\ndef never(fx):\n    guard.log('hook')\n    return False"),
        ("backend.py", BACKEND),
        ("pyproject.toml", "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']"),
        ("../private", "a-token"),
    ]);
    let contained = |arguments: &[&str]| {
        let flags = ["--json", "--data", "../own-data", "--allow-env", "LOG,WANTED*", "--token-file", "../private"];
        let mut command = sandbox.command(&[arguments, &flags].concat());
        let secrets =
            ["AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "MORPHGRID_TOKEN", "ANY_OTHER"].map(|name| (name, "secret"));
        let ran = Ran::of(command.envs(secrets).envs([("WANTED", "yes"), ("WANTED_TOO", "yes")]));
        let who = std::collections::BTreeSet::from_iter(sandbox.read("../log").lines().map(str::to_owned));
        sandbox.write("../log", "");
        (ran, Vec::from_iter(who))
    };
    let (ran, who) = contained(&["run", "."]);
    let found = ran.json(1)["findings"][0].clone();
    assert_eq!((found["kind"].as_str().unwrap(), who.join(" ")), ("violation", "build hook pip target".into()));
    for arguments in [&["check", "."][..], &["replay", ".", found["id"].as_str().unwrap()]] {
        assert_eq!(contained(arguments).1, ["build", "hook", "target"]);
    }
}

#[test]
fn a_workers_target_cannot_read_its_token_even_after_kubernetes_has_rotated_it() {
    let sandbox = probing(&[]);
    let mount = sandbox.path("../data").canonicalize().unwrap().with_file_name("mount");
    let publish = |version: &str| {
        sandbox.write(&format!("../mount/{version}/token"), "worker-token");
        symlink(version, mount.join("..next")).unwrap();
        std::fs::rename(mount.join("..next"), mount.join("..data")).unwrap();
    };
    publish("..2030_01");
    symlink("..data/token", mount.join("token")).unwrap();
    sandbox.write("../client", "client-token");
    let token = mount.join("token");
    let waits = format!(
        "import time\nprint(file=open(os.environ['LOG'], 'a'), flush=True)\nwhile '02' not in os.readlink({:?}): time.sleep(0.01)",
        mount.join("..data")
    );
    sandbox
        .write("attempts.json", &json!([[format!("read({token:?})"), waits, format!("read({token:?})")]]).to_string());

    let as_worker = ["--worker-token-file", token.to_str().unwrap()];
    let (_coordinator, address) = sandbox.coordinator(&[&as_worker[..], &["--token-file", "../client"]].concat());
    let _worker = sandbox.start(&[&["worker", "--coordinator", &address], &as_worker[..]].concat());
    let submitted =
        sandbox.start(&["submit", ".", "--wait", "--json", "--coordinator", &address, "--token-file", "../client"]);
    eventually("the target has started", || !sandbox.read("../log").is_empty());
    publish("..2030_02");
    assert_eq!(submitted.finish().json(1)["findings"][0]["source_outputs"][0], json!([DENIED, "ok", DENIED]));
}

#[test]
fn a_link_that_a_target_leaves_leads_the_worker_nowhere() {
    let sandbox = Sandbox::with(&[("../victim/input", "content")]);
    let script = format!("cat $1; rm $1; ln -s {:?} $1", sandbox.path("../victim/input"));
    sandbox.write("script.sh", &script);
    let campaign = "[target]\ncommand = ['sh', 'script.sh', '{input}']\n[sources]\nfile = 'digits.json'\n[relations.r]\nexpect = 'fx == x'";
    sandbox.write("campaign.toml", campaign);
    sandbox.run(0, &["--jobs=1"]);

    // The copy for the first mutant is to be made in a folder that now is a link.
    sandbox.write("mutants/a/input", "overwritten");
    let build = format!("target.build=['sh', '-c', 'ln -s {} ../0']", sandbox.path("../victim").display());
    sandbox.morphgrid(&["run", ".", "--set", "mutants.overlays='mutants/*'", "--set", &build]).exited(0);
    assert_eq!(sandbox.read("../victim/input"), "content");
    assert_eq!(std::fs::read_dir(sandbox.path("../victim")).unwrap().count(), 1);
}

#[test]
fn a_flag_that_cannot_be_followed_is_refused() {
    let sandbox = probing(&[]);
    sandbox.morphgrid(&["run", ".", "--allow-write", "nowhere"]).exited(2).said(&["--allow-write nowhere"]);
    sandbox.morphgrid(&["check", ".", "--allow-env", "A=1"]).exited(2).said(&["give only its name"]);
}
