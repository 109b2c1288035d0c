//! Which files travel with a campaign.

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn the_folder_travels_less_what_is_ignored_and_with_what_it_names_outside() {
    let campaign = "include = ['kept.log']\nscript = '../shared é/s.star'\n[target]\npython = 'lister:f'\nenv = { PYTHONPATH = '../lib' }\n\
                    [sources]\nfiles = '../../cases/*.txt'\n[relations.r]\nexpect = 'never()'";
    let sandbox = Sandbox::with(&[
        ("in/campaign.toml", campaign),
        ("in/.gitignore", "*.log\nbuild/\n"),
        ("in/kept.log", ""),
        ("in/dropped.log", ""),
        ("in/build/dropped", ""),
        ("in/venv/pyvenv.cfg", ""),
        ("in/.git/HEAD", ""),
        (
            "lib/lister.py",
            "import os\ndef f(x): return [x, open('linked').read(), sorted(os.listdir()), sorted(os.listdir('..'))]",
        ),
        ("shared é/s.star", "def never():\n    return False\n"),
        ("../cases/a.txt", "a case"),
        ("../secret.txt", "linked"),
    ]);
    std::os::unix::fs::symlink("../../secret.txt", sandbox.path("in/linked")).unwrap();
    std::os::unix::fs::symlink("nowhere", sandbox.path("in/.#lock")).unwrap();
    for _ in 0..2 {
        let result = sandbox.morphgrid(&["run", "in", "--json", "--data", "in/state", "--out", "in/out"]).json(1);
        let seen = json!([
            "a case",
            "linked",
            [".gitignore", "campaign.toml", "kept.log", "linked"],
            ["in", "lib", "shared é"]
        ]);
        assert_eq!(result["findings"][0]["source_outputs"][0], seen);
    }
}

#[test]
fn our_own_folders_stay_behind_when_a_folder_above_the_campaign_travels() {
    let campaign = "[target]\npython = 'lister:f'\nenv = { PYTHONPATH = '..' }\n\
                    [sources]\ngenerate = '0'\ncount = 1\n[relations.r]\nexpect = 'False'";
    let lister = "import os\ndef f(x): return sorted(set(os.listdir('..')) - {'__pycache__'})";
    let sandbox = Sandbox::with(&[("in/campaign.toml", campaign), ("lister.py", lister)]);
    for _ in 0..2 {
        let result = sandbox.morphgrid(&["run", "in", "--json", "--data", "state", "--out", "out"]).json(1);
        assert_eq!(result["findings"][0]["source_outputs"][0], json!(["digits.json", "in", "lister.py"]));
    }
}

#[test]
fn a_file_named_by_absolute_path_travels_and_a_missing_one_is_pointed_at() {
    let sandbox = Sandbox::with(&[]);
    let campaign = |file: &str| {
        format!(
            "\u{feff}[target]\r\ncommand = ['cat']\r\n[sources]\r\nfile = '{file}'\r\n[relations.r]\r\nexpect = 'fx == x'\r\n"
        )
    };
    sandbox.write("in/other.toml", &campaign(sandbox.path("digits.json").to_str().unwrap()));
    assert_eq!(sandbox.morphgrid(&["run", "in/other.toml", "--json"]).json(0)["groups"]["held"], 10);
    sandbox.morphgrid(&["run", "in"]).exited(2).said(&["did you mean in/other.toml?"]);
    sandbox.write("campaign.toml", &campaign("digit.json"));
    sandbox.morphgrid(&["run", "."]).exited(2).said(&["campaign.toml:4:8", "did you mean `digits.json`?"]);
}

#[test]
fn a_damaged_blob_is_never_run() {
    let sandbox = Sandbox::with(&[(
        "campaign.toml",
        "[target]\ncommand = ['cat']\n[sources]\nfile = 'digits.json'\n[relations.r]\nexpect = 'x < 10'",
    )]);
    sandbox.run(0, &[]);
    let digest = blake3::hash(sandbox.read("digits.json").as_bytes()).to_hex();
    sandbox.write(&format!("../data/blobs/{digest}"), "[99]");
    sandbox.morphgrid(&["check", "."]).exited(3).said(&["digits.json was missing or damaged"]);
    assert_eq!(sandbox.run(0, &[])["groups"]["held"], 10);
}

#[test]
fn a_folder_from_a_mac_or_windows_is_found_as_its_owner_would_write_it() {
    let campaign = "\u{feff}target.command = ['cat']\r\nsources.files = 'donn\u{e9}es d ici/*.json'\r\n\
                    relations.r.expect = 'fx == 7'\r\n";
    let sandbox = Sandbox::with(&[("Campaign.TOML", campaign), ("donne\u{301}es d ici/A.JSON", "7")]);
    assert_eq!(sandbox.run(0, &[])["groups"]["held"], 1);
}
