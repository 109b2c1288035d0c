//! Other tools as shards: real pytest and AFL++, and a script that reports whatever a test has written for it.

use morphgrid_testbed::eventually;
use serde_json::{Value, json};

use crate::support::{Sandbox, changed_line, findings, mutants};

/// Each shard reports the files of the folder that has its number, and then runs the `then` there, if any.
fn reporting(keys: &str, files: &[(&str, &str)]) -> Sandbox {
    let script = r#"cp -r {shard}/. "$OUT"; [ ! -e {shard}/then ] || . {shard}/then"#;
    let campaign = format!("[external]\ncommand = ['sh', '-c', '{script}']\nenv.OUT = '{{out}}'\n{keys}");
    Sandbox::with(&[files, &[("campaign.toml", &campaign)]].concat())
}

fn example(name: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.copy_in(&format!("examples/{name}/."));
    sandbox
}

fn tests(result: &Value) -> [u64; 3] {
    ["passed", "failed", "skipped"].map(|status| result["external"]["tests"][status].as_u64().unwrap())
}

fn id_of<'a>(result: &'a Value, cause: &str) -> &'a str {
    result["findings"].as_array().unwrap().iter().find(|it| it["cause"] == cause).unwrap()["id"].as_str().unwrap()
}

fn suite(cases: &str) -> String {
    format!("<testsuite name='all'>{cases}</testsuite>")
}

#[test]
fn a_pytest_suite_gives_in_shards_and_on_a_cluster_the_totals_that_it_gives_alone() {
    let sandbox = example("pytest");
    // The scripts of a shared environment name the sandbox that installed it, which may be gone.
    sandbox
        .write("campaign.toml", &sandbox.read("campaign.toml").replace(r#""pytest","#, r#""python", "-m", "pytest","#));
    sandbox.write("test_wrong.py", "from durations import parse\ndef test_minute():\n    assert parse('1m') < 60\n");
    sandbox.write("test_absent.py", "import pytest\npytest.importorskip('absent')\n");
    let whole =
        "python -m pytest --cov=durations --cov-branch --cov-report=json | tail -n 1 >$LOG; cat coverage.json >>$LOG";
    let campaign = sandbox.read("campaign.toml");
    let requirements = campaign.lines().find(|line| line.starts_with("requirements")).unwrap();
    sandbox.write("alone.toml", &format!("[external]\ncommand = ['sh', '-c', '{whole}']\n{requirements}"));
    sandbox.morphgrid(&["run", "alone.toml"]).exited(0);
    let log = sandbox.read("../log");
    let (summary, alone) = log.split_once('\n').unwrap();
    let alone = &serde_json::from_str::<Value>(alone).unwrap()["totals"];
    assert!(summary.contains("1 failed, 13 passed, 1 skipped, 1 xfailed"), "{summary}");

    let result = sandbox.run(1, &["--set=external.shards=3", "--out=../out"]);
    assert_eq!(tests(&result), [13, 1, 2]);
    let covered = |part: &str, all: &str| json!({"covered": alone[format!("covered_{part}")], "total": alone[all]});
    assert_eq!(result["coverage"]["lines"], covered("lines", "num_statements"));
    assert_eq!(result["coverage"]["branches"], covered("branches", "num_branches"));
    assert_eq!(
        (findings(&result), &result["warnings"]),
        (vec!["violation: test_wrong::test_minute × 1".into()], &json!([]))
    );
    assert!(result["findings"][0]["message"].as_str().unwrap().contains("assert 60 < 60"));
    assert!(sandbox.read("../out/junit.xml").contains(r#"tests="16" failures="1" errors="0""#));
    assert!(sandbox.read("../out/report.html").contains("has no unit"), "the page lacks the source code");

    let (_coordinator, address) = sandbox.coordinator(&[]);
    let _workers = ["../a", "../b"].map(|data| {
        std::fs::create_dir(sandbox.path(data)).unwrap();
        std::os::unix::fs::symlink("../data/environments", sandbox.path(data).join("environments")).unwrap();
        sandbox.start(&["worker", "--coordinator", &address, "--jobs=1", "--data", data])
    });
    let submit = ["submit", ".", "--wait", "--json", "--set=external.shards=3", "--coordinator", &address];
    let shared = sandbox.morphgrid(&submit).json(1);
    ["digest", "external", "coverage"].iter().for_each(|part| assert_eq!(shared[part], result[part]));
}

#[test]
fn the_corpus_of_afl_raises_a_campaigns_coverage_and_its_crashes_are_findings() {
    let sandbox = example("afl");
    sandbox.write("fuzz.toml", &sandbox.read("fuzz.toml").replace("100000", "20000"));
    sandbox.morphgrid(&["corpus", "import", "escapes", "seeds", "--bytes"]).exited(0);
    let covered = || sandbox.run(0, &["--count=200"])["coverage"]["branches"]["covered"].as_u64().unwrap();
    let before = covered();
    let fuzzed = sandbox.morphgrid(&["run", "fuzz.toml", "--json"]).json(0);
    let cases = sandbox.morphgrid(&["corpus", "--json"]).json(0)[0]["cases"].as_u64().unwrap();
    assert_eq!(fuzzed["saved"], json!({"corpus": "escapes", "cases": cases - 1}));
    assert!(covered() > before);

    sandbox.write("fuzz.c", &sandbox.read("fuzz.c").replace("> length", "> length || length == 5"));
    sandbox.morphgrid(&["corpus", "delete", "escapes"]).exited(0);
    sandbox.write("seeds/near.txt", "four");
    sandbox.morphgrid(&["corpus", "import", "escapes", "seeds", "--bytes"]).exited(0);
    let until_crash = "--set=external.env.AFL_BENCH_UNTIL_CRASH=1";
    let crashed = sandbox.morphgrid(&["run", "fuzz.toml", "--json", "--count=1", "--out=../out", until_crash]).json(1);
    let (finding, id) = (&crashed["findings"][0], crashed["findings"][0]["id"].as_str().unwrap());
    assert_eq!((&finding["kind"], &finding["class"]), (&json!("crash"), &json!("input")));
    assert_eq!(std::fs::read(sandbox.path(&format!("../out/findings/{id}.input"))).unwrap().len(), 5);
    sandbox.morphgrid(&["replay", "fuzz.toml", id]).exited(2).said(&[&format!("findings/{id}.input")]);
}

#[test]
fn each_shard_has_its_own_number_seed_and_copy_of_the_folder() {
    let script =
        r#"[ ! -e mark ] && touch mark && echo {shard}/{shards} $PYTHONHASHSEED {{x}} "$0" $(cat built) >>$LOG"#;
    let campaign = format!(
        "[external]\ncommand = ['sh', '-c', '{script}', '$a b']\nbuild = ['sh', '-c', 'echo made >built']
        env.PYTHONHASHSEED = '{{seed}}'\nshards = 12\nfirst_shard = 1"
    );
    let sandbox = Sandbox::with(&[("campaign.toml", &campaign)]);
    let lines = |flags: &[&str]| {
        sandbox.write("../log", "");
        assert_eq!(sandbox.run(0, flags)["sources_alone"]["failed"], 0);
        let mut lines = Vec::from_iter(sandbox.read("../log").lines().map(str::to_owned));
        lines.sort_by_key(|line| line.split('/').next().unwrap().parse::<u64>().unwrap());
        lines
    };
    let all = lines(&["--jobs=3"]);
    let seeds = (1..=12).zip(&all).map(|(number, line)| {
        let seed = line.strip_prefix(&format!("{number}/12 ")).and_then(|it| it.strip_suffix(" {x} $a b made"));
        seed.unwrap().parse::<i32>().unwrap()
    });
    assert_eq!(seeds.collect::<std::collections::BTreeSet<_>>().len(), 12);
    assert_eq!(lines(&["--jobs=1", "--count=2"]), all[..2]);
    assert_ne!(lines(&["--seed=1", "--count=2"]), all[..2]);
}

#[test]
fn junit_and_lcov_are_read_however_they_were_saved() {
    let nested = "\u{feff}<?xml version='1.0'?>\r\n<testsuites tests='99'><testsuite name='outer'><testsuite name='inner'>\r
        <testcase classname='k' name='twin'/><testcase classname='k' name='twin'><system-out>error</system-out></testcase>
        <testcase classname='k' name='a &lt; é'><failure message='short'>x &amp; <![CDATA[<y>]]>&#10;z</failure></testcase>
        </testsuite><testcase name='off' status='notrun'/><testcase name='flaky'><flakyFailure/></testcase></testsuite>
        <testsuite name='set-up'><error message='no database'/></testsuite></testsuites>";
    let absolute =
        r#"printf "SF:$PWD/src/../m.c\nDA:1,0\nDA:2,1e+06,sum\nBRDA:1,0,a, b,3\nend_of_record" >"$OUT/lcov""#;
    let relative = "\u{feff}TN:\r\nSF:./m.c\r\nFN:1,f\r\nDA:1,5\r\nDA:2,0\r\nDA:3,0\r\nBRDA:1,0,a, b,-\r\nBRDA:1,e0,1,0\r\nend_of_record\r\n";
    let files = [("m.c", ""), ("0/deep/a.xml", nested), ("0/then", absolute), ("1/lcov", relative)];
    let sandbox = reporting("shards = 2\njunit = '{out}/**/*.xml'\nlcov = 'lcov'", &files);
    let utf16 = format!("\u{feff}{}", suite("<testcase name='wide'/><testcase name='later'><skipped/></testcase>"));
    std::fs::write(sandbox.path("1/b.xml"), Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();

    let result = sandbox.run(1, &["--out=../out"]);
    assert_eq!(tests(&result), [4, 2, 2]);
    assert_eq!(findings(&result), ["violation: k::a < é × 1", "violation: set-up::(suite) × 1"]);
    assert!(result["findings"].to_string().contains(r#""short\nx & <y>\nz""#), "{result}");
    let file = &result["coverage"]["files"];
    assert_eq!(
        (file.as_array().unwrap().len(), &file[0]["path"], &file[0]["missing_lines"]),
        (1, &json!("m.c"), &json!([3]))
    );
    assert_eq!(result["coverage"]["branches"], json!({"covered": 1, "total": 2}));
    assert!(sandbox.read("../out/lcov.info").contains("BRH:1\nDA:1,1\nDA:2,1\nDA:3,0\n"));
    assert!(sandbox.read("../out/report.txt").contains("tests     4 passed · 2 failed · 2 skipped"));
    assert_eq!(sandbox.run(1, &["--jobs=1"])["digest"], result["digest"]);
}

#[test]
fn a_report_that_is_missing_malformed_or_huge_is_named_with_its_cause() {
    for (key, name, contents, phrases) in [
        ("junit", "0/other.xml", "", ["left no {out}/report;", "it wrote {out}/other.xml"]),
        ("junit", "0/then", r#"mkfifo "$OUT/report""#, ["left no {out}/report;", "shard 0"]),
        ("junit", "0/then", r#"truncate -s 1G "$OUT/report""#, ["cannot read {out}/report", "128 MiB"]),
        (
            "junit",
            "0/report",
            "<testsuite><testcase name='a'/>",
            ["{out}/report of shard 0", "before its tags are closed"],
        ),
        ("junit", "0/report", "<testsuite>\n<a></b>", ["line 2", "</b>"]),
        ("junit", "0/report", "<html/>", ["unreadable `junit` report", "<html>"]),
        ("lcov", "0/report", "SF:a\nDA:1,1\n", ["{out}/report", "ends before `end_of_record`"]),
        ("lcov", "0/report", "SF:a\nDA:one,1\n", ["line 2", "DA:one,1"]),
        ("stryker", "0/report", "{}", ["{out}/report", "missing field `files`"]),
        ("cargo_mutants", "0/report", "{\"outcomes\": [", ["{out}/report", "line 1"]),
    ] {
        let sandbox = reporting(&format!("{key} = 'report'"), &[(name, contents)]);
        sandbox.morphgrid(&["run", "."]).exited(2).said(&phrases);
    }
    let empty = reporting("junit = 'report'", &[("0/report", &suite("<testcase name='a'><skipped/></testcase>"))]);
    empty.morphgrid(&["run", "."]).exited(2).said(&["nothing was checked"]);
    empty.morphgrid(&["run", ".", "--set=external.command=['false']"]).exited(2).said(&["exited with code 1"]);
}

#[test]
fn a_test_that_also_fails_in_its_teardown_fails_in_one_shard() {
    let twice = suite("<testcase name='a'><failure/></testcase><testcase name='a'><error/></testcase>");
    let result = reporting("junit = 'report'", &[("0/report", &twice)]).run(1, &[]);
    assert_eq!(result["findings"][0]["count"], 1);
}

#[test]
fn a_shard_that_breaks_down_is_a_finding_and_keeps_what_it_reported() {
    let (passes, fails) = (suite("<testcase name='a'/>"), suite("<testcase name='b'><failure/></testcase>"));
    let files = [
        ("0/j.xml", &*passes),
        ("0/then", "head -c 70000000 /dev/zero"),
        ("1/j.xml", &fails),
        ("1/then", "echo last words >&2; exit 3"),
        ("2/then", "kill -SEGV $$"),
        ("3/j.xml", &passes),
    ];
    let sandbox = reporting("shards = 4\njunit = 'j.xml'", &files);
    let result = sandbox.run(1, &["--out=../old"]);
    assert_eq!(findings(&result), ["crash: SIGSEGV × 1", "crash: exit code 3 × 1", "violation: b × 1"]);
    assert_eq!((tests(&result), &result["external"]["broken_shards"]), ([1, 1, 0], &json!(2)));
    let text = sandbox.read("../old/report.txt");
    assert!(["add it to `ok_exit`", "last words", "repeated 1 test run"].iter().all(|it| text.contains(it)), "{text}");

    sandbox.write("0/then", "");
    sandbox.run(0, &["--baseline=../old", "--out=../new"]);
    assert!(sandbox.read("../new/junit.xml").contains(r#"failures="0" errors="0""#));
    sandbox.write("3/then", "exit 3");
    sandbox.run(1, &["--baseline=../old"]);

    sandbox.write("0/then", "sleep 100");
    let hung = sandbox.run(1, &["--count=1", "--set=external.timeout='200ms'"]);
    assert_eq!((findings(&hung), &hung["executions"]["at_limit"]), (vec!["timeout: - × 1".into()], &json!(1)));
    eventually("the shard's processes are gone", || sandbox.processes().is_empty());
}

#[test]
fn check_runs_the_first_shard_and_replay_that_of_the_finding() {
    let with = |inner: &str| suite(&format!("<testcase name='b'>{inner}</testcase>"));
    let files = [("0/j.xml", &*suite("<testcase name='a'/>")), ("1/j.xml", &with("<failure>it broke</failure>"))];
    let sandbox = reporting("shards = 2\njunit = 'j.xml'", &files);
    sandbox.morphgrid(&["check", "."]).exited(0).said(&["is valid, with 2 shards"]);
    sandbox.morphgrid(&["check", ".", "--set=external.junit='k.xml'"]).exited(1).said(&["left no {out}/k.xml"]);

    let result = sandbox.run(1, &[]);
    let replay = || sandbox.morphgrid(&["replay", ".", id_of(&result, "b")]);
    replay().exited(1).said(&["it broke", "still fails"]);
    sandbox.morphgrid(&["explain", ".", id_of(&result, "b")]).exited(2).said(&["another tool's"]);
    for (report, code, words) in
        [(with(""), 0, "now holds"), (suite(""), 2, "no longer has its test"), ("<".into(), 1, "in another way")]
    {
        sandbox.write("1/j.xml", &report);
        replay().exited(code).said(&[words]);
    }
}

fn span(line: u32, from: u32, to: u32) -> Value {
    json!({"start": {"line": line, "column": from}, "end": {"line": line, "column": to}})
}

#[test]
fn strykers_mutants_merge_and_have_a_score_only_if_every_shard_held() {
    let report = |statuses: &[(&str, &str)]| {
        let mutants = statuses.iter().enumerate().map(|(id, (replacement, status))| {
            json!({"id": id.to_string(), "mutatorName": "Sign", "replacement": replacement, "location": span(2, 8, 9), "status": status})
        });
        json!({"schemaVersion": "2", "files": {"a.js": {"source": "f\r\n'😀'   + 1", "mutants": Value::from_iter(mutants)}}}).to_string()
    };
    let first = report(&[("-", "Killed"), ("*", "Survived"), ("/", "Survived"), ("%", "CompileError")]);
    let second = report(&[("*", "Timeout"), ("&", "NoCoverage"), ("|", "Ignored")]);
    let sandbox =
        reporting("shards = 2\nstryker = '*.json'\nmin_score = 0.5", &[("0/m.json", &first), ("1/m.json", &second)]);
    let result = sandbox.run(0, &["--out=../out"]);
    let totals = |result: &Value| {
        ["total", "killed", "survived", "invalid", "score"].map(|it| result["mutation"][it].to_string())
    };
    assert_eq!(totals(&result), ["5", "2", "2", "1", "0.5"]);
    assert_eq!(result["mutation"]["left_out"][0]["lines"], json!([2]));
    assert!(sandbox.read("../out/report.txt").contains("+ '😀'   / 1"));
    sandbox.run(1, &["--set=external.min_score=0.6"]);
    assert_eq!(sandbox.run(1, &["--count=1"])["mutation"]["score"], Value::Null);

    sandbox.write("1/then", "exit 1");
    assert_eq!(totals(&sandbox.run(1, &[])), ["4", "1", "2", "1", "null"]);
    let again = reporting("stryker = 'm.json'", &[("0/m.json", &sandbox.read("../out/mutation.json"))]).run(0, &[]);
    assert_eq!(totals(&again), totals(&result));
}

#[test]
fn the_outcomes_of_cargo_mutants_merge_and_a_failing_baseline_gives_no_score() {
    let outcomes = |baseline: &str, summaries: &[(&str, &str)]| {
        let mutants = summaries.iter().map(|(replacement, summary)| {
            let mutant = json!({"file": "src/lib.rs", "span": span(1, 5, 6), "replacement": replacement, "genre": "BinaryOperator"});
            json!({"scenario": {"Mutant": mutant}, "summary": summary})
        });
        json!({"outcomes": Value::from_iter([json!({"scenario": "Baseline", "summary": baseline})].into_iter().chain(mutants))}).to_string()
    };
    let files = [
        ("src/lib.rs", "'😀' < c"),
        ("0/mutants.out/outcomes.json", &outcomes("Success", &[(">", "CaughtMutant"), ("==", "Unviable")])),
        ("1/mutants.out/outcomes.json", &outcomes("Success", &[("<=", "MissedMutant"), ("!=", "Timeout")])),
        ("2/mutants.out/mutants.json", "[]"),
    ];
    let sandbox = reporting("shards = 3\ncargo_mutants = 'mutants.out/outcomes.json'", &files);
    let result = sandbox.run(0, &[]);
    assert_eq!((&result["mutation"]["score"], &result["mutation"]["invalid"]), (&json!(2.0 / 3.0), &json!(1)));
    let survivor = mutants(&result).iter().find(|mutant| mutant["status"] == "survived").unwrap();
    assert_eq!((changed_line(survivor), &survivor["column"]), ("'😀' <= c", &json!(6)));

    sandbox.write("1/mutants.out/outcomes.json", &outcomes("Failure", &[]));
    let result = sandbox.run(1, &[]);
    assert_eq!(
        (findings(&result), &result["mutation"]["score"]),
        (vec!["crash: failing baseline × 1".into()], &Value::Null)
    );
}

#[test]
fn inputs_are_saved_once_each_and_within_their_limits() {
    let script =
        r#"cp {corpus}/* {out}; cd {out}; echo {shard} >own; truncate -s 2M huge; mkdir bad; printf oops >bad/{shard}"#;
    let campaign = format!(
        "[external]\ncommand = ['sh', '-c', '{script}']\nshards = 3\ninputs = '*'\nfailures = 'bad'\ncorpus = 'old'\nsave = 'new'"
    );
    let sandbox = Sandbox::with(&[("campaign.toml", &campaign), ("cases/a", "known")]);
    sandbox.morphgrid(&["corpus", "import", "old", "cases", "--bytes"]).exited(0);
    let result = sandbox.run(1, &[]);
    assert_eq!((&result["findings"][0]["count"], &result["findings"][1]), (&json!(3), &Value::Null));
    assert!(result["warnings"][0].as_str().unwrap().contains("some new inputs are left out"));
    let saved = sandbox.morphgrid(&["corpus", "export", "new", "--json"]).json(0);
    assert_eq!(saved, Value::from_iter(["MAo=", "MQo=", "Mgo=", "b29wcw=="].map(|it| json!({"$bytes": it}))));
}

#[test]
fn a_wrong_table_is_refused_with_what_to_write() {
    for (keys, phrase) in [
        ("shards = 2", "does not say what to run"),
        ("command = 'pytest -x'", "no shell splits it"),
        ("command = ['no-such-tool']", "cannot find the program `no-such-tool`"),
        ("command = ['true']\n[target]\npython = 'm:f'", "takes no `target`"),
        ("command = ['true']\nshard = 2", "`shards`"),
        ("command = ['true']\nshards = 10_001", "from 1 to 10000"),
        ("command = ['true', '{input}']", "{shard}, {shards}, {seed}, {corpus}, {out}"),
        ("command = ['true']\njunit = 'a.xml'", "`junit` needs {out}"),
        ("command = ['true', '{out}']\nlcov = '../a'", "below {out}"),
        ("command = ['true', '{out}']\njunit = '{shard}.xml'", "cannot stand in a glob"),
        ("command = ['true', '{out}']\ninputs = '*'", "needs `save`"),
        ("command = ['true', '{corpus}']", "needs a `corpus`"),
        ("command = ['true', '{corpus}']\ncorpus = 'none'", "there is no corpus `none`"),
        ("command = ['true']\nmin_score = 0.5", "the report to score"),
    ] {
        let sandbox = Sandbox::with(&[("campaign.toml", &format!("[external]\n{keys}"))]);
        sandbox.morphgrid(&["run", "."]).exited(2).said(&[phrase]);
    }
}
