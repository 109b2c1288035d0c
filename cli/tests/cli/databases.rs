//! The `sql` target and the `sql.` relations, on real engines and on wrappers that make them go wrong.

use morphgrid_testbed::{Postgres, eventually};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Sandbox, file_of, findings, repository};

const SHOP: &str = "--set=sources.schema='shop.sql'";

fn example() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.copy_in("examples/sql/.");
    sandbox
}

fn using(argv: &[impl AsRef<str>]) -> String {
    format!("--set=target.sql={}", json!(Vec::from_iter(argv.iter().map(AsRef::as_ref))))
}

/// SQLite, with what it is sent going through `sed`.
fn spoiled(sandbox: &Sandbox, edit: &str) -> String {
    sandbox.write("sqlite.sh", &format!("sed -u '{edit}' | sqlite3\n"));
    using(&["sh", "sqlite.sh"])
}

#[track_caller]
fn assert_mostly_valid(result: &Value) {
    for relation in result["relations"].as_array().unwrap() {
        assert!(relation["held"].as_u64().unwrap() * 10 >= result["count"].as_u64().unwrap() * 9, "{relation}");
    }
}

fn assert_sound(target: &str) {
    assert_mostly_valid(&example().run(0, &[target, "--count=300"]));
    assert_mostly_valid(&example().run(0, &[target, "--count=100", SHOP]));
}

/// What each of the script's two queries prints.
fn results_of(script: &str, sandbox: &Sandbox) -> Vec<Vec<String>> {
    sandbox.write("../finding.sql", &script.replace("\n-- ", "\n.print ---\n-- "));
    let input = std::fs::File::open(sandbox.path("../finding.sql")).unwrap();
    let output = std::process::Command::new("sqlite3").arg("-bail").stdin(input).output().unwrap();
    assert!(output.status.success(), "{script}\n{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    let sorted =
        |part: &str| Vec::from_iter(part.lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>());
    printed.split("---\n").filter(|part| !part.is_empty()).map(sorted).collect()
}

#[test]
fn sqlite_takes_the_queries_and_raises_no_alarm() {
    assert_sound(&using(&["sqlite3"]));
}

#[test]
#[ignore = "needs scripts/services"]
fn duckdb_takes_the_queries_and_raises_no_alarm() {
    assert_sound(&using(&["duckdb"]));
    let campaign = r#"target.sql = ["duckdb"]
        sources = { generate = "\"SELECT 'nan'::double\"", count = 1 }
        relations.sign = { followup = "x.replace('nan', '-nan')", expect = "fy == fx" }"#;
    assert_eq!(Sandbox::with(&[("campaign.toml", campaign)]).run(0, &[])["groups"]["held"], 1);
}

#[test]
#[ignore = "needs scripts/services"]
fn postgresql_is_tested_only_in_scratch_databases_which_go_even_after_a_kill() {
    let (server, sandbox) = (Postgres::start(), example());
    let (target, scratch) =
        (using(&server.psql), || server.ask("SELECT count(*) FROM pg_database WHERE datname LIKE 'morphgrid%'"));
    server.ask("CREATE TABLE t0 (kept int); INSERT INTO t0 VALUES (7); CREATE ROLE guest LOGIN");
    assert_sound(&target);
    assert_eq!((scratch(), server.ask("SELECT * FROM t0")), ("0".into(), "7".into()));

    let running = sandbox.start(&["run", ".", &target, "--count=1000000", "--jobs=1"]);
    eventually("it has its database", || scratch() == "1");
    running.signal(Signal::KILL);
    eventually("that is gone", || scratch() == "0");

    let guest = using(&["psql", &server.psql[1].replace("tester", "guest")]);
    sandbox.morphgrid(&["run", ".", &guest]).exited(2).said(&["cannot make a scratch database", "permission denied"]);
}

#[test]
#[ignore = "needs scripts/services"]
fn real_bugs_of_an_old_sqlite_become_short_scripts_that_a_later_one_gets_right() {
    let (sandbox, old) = (example(), using(&[repository("target/old-sqlite/bin/sqlite3")]));
    let result = sandbox.run(1, &[&old, "--count=12000", "--set=budget.findings=4"]);
    for finding in result["findings"].as_array().unwrap() {
        let script = file_of(finding, "sql");
        assert!(finding["class"] == "wrong-result" && script.matches(";\n").count() <= 8, "{script}");
        let results = results_of(script, &sandbox);
        assert!(results.is_empty() || (results.len() == 2 && results[0] == results[1]), "{script}\n{results:?}");
    }
    let id = result["findings"][0]["id"].as_str().unwrap();
    sandbox.morphgrid(&["replay", ".", id, &old]).exited(1);
    sandbox.morphgrid(&["replay", ".", id, &using(&["sqlite3"])]).exited(0);
}

#[test]
fn each_relation_catches_a_fault_of_its_own_and_shows_both_results() {
    for (edit, relation) in [
        ("s/ WHERE NOT (/ WHERE 0 AND (/", "partition"),
        ("s/ THEN 1 END) FROM/ THEN NULL END) FROM/", "unoptimised"),
        ("s/^CREATE INDEX added.*/DELETE FROM orders;/", "index"),
    ] {
        let sandbox = example();
        let result = sandbox.run(1, &[&spoiled(&sandbox, edit), SHOP, "--count=12", "--out=../out"]);
        for finding in result["findings"].as_array().unwrap() {
            let script = sandbox.read(&format!("../out/findings/{}.sql", finding["id"].as_str().unwrap()));
            assert_eq!(
                (&finding["relation"], script.matches("-- sh gives").count()),
                (&json!(relation), 2),
                "{script}"
            );
            assert!(script.matches(";\n").count() <= 8, "{script}");
        }
    }
}

#[test]
fn a_crash_costs_only_its_own_groups() {
    let sandbox = example();
    let target = spoiled(&sandbox, "/^SELECT.* BETWEEN /Q");
    let result = sandbox.run(1, &[&target, SHOP, "--count=30", "--set=budget.shrink_steps=20"]);
    assert!(findings(&result).iter().all(|it| it.starts_with("crash: exit code")), "{:?}", findings(&result));
    assert!(
        result["groups"]["held"].as_u64().unwrap() > 60 && file_of(&result["findings"][0], "sql").contains(" BETWEEN ")
    );
}

#[test]
fn a_rival_is_held_to_the_same_results() {
    let sandbox = example();
    spoiled(&sandbox, "s/250.05/250.06/");
    assert_mostly_valid(&sandbox.run(0, &["--set=target.against=[['sqlite3']]", "--count=100"]));
    let result = sandbox.run(1, &["--set=target.against=[['sh', 'sqlite.sh']]", SHOP, "--count=10"]);
    assert!(findings(&result).iter().all(|it| it.contains(", against sh")), "{:?}", findings(&result));
}

#[test]
fn written_relations_get_typed_rows_and_no_query_changes_the_database() {
    let campaign = r#"target.sql = ["sqlite3"]
        sources.file = "cases.json"
        relations.kept.followup = '{"setup": x["setup"], "query": "DELETE FROM t; SELECT count(*) FROM t"}'
        relations.kept.expect = '''fy == [[0]] and fx == [[1, 2.5, "it's\n,", None]]'''"#;
    let case = json!({"setup": "CREATE TABLE t (a, b, c, d); INSERT INTO t VALUES (1, 2.5, 'it''s\n,', NULL)", "query": "SELECT * FROM t"});
    let sandbox = Sandbox::with(&[("campaign.toml", campaign), ("cases.json", &json!([case]).to_string())]);
    assert_eq!(sandbox.run(0, &["--count=200", "--jobs=1"])["groups"]["held"], 200);
}

#[test]
fn a_row_that_quotes_an_error_and_an_aggregate_that_we_do_not_know_are_no_findings() {
    let setup =
        "CREATE TABLE t (a); INSERT INTO t VALUES (1), ('x\nError: near line 3: database disk image is malformed')";
    let cases = ["SELECT a FROM t WHERE a > 0", "SELECT json_group_object(a, 1) FROM t WHERE a > 1"];
    let cases = json!(cases.map(|query| json!({"setup": setup, "query": query}))).to_string();
    let campaign = "target.sql = ['sqlite3']\nsources.file = 'cases.json'\nrelations.tlp.use = 'sql.tlp'";
    let result = Sandbox::with(&[("campaign.toml", campaign), ("cases.json", &cases)]).run(0, &[]);
    assert_eq!(result["relations"][0]["skip_reasons"], json!({"not a plain SELECT with one right result": 1}));
}

#[test]
fn a_schema_travels_from_outside_and_its_mistakes_are_named() {
    let sandbox = example();
    let with = |text: &str| {
        sandbox.write("../given.sql", text);
        sandbox.morphgrid(&["run", ".", "--set=sources.schema='../given.sql'", "--count=20"])
    };
    with("\u{feff}PRAGMA foreign_keys=OFF;\r\nBEGIN TRANSACTION;\r\nCREATE TABLE [a b] (x);\r\nCOMMIT;\r\n").exited(0);
    with("CREATE TABLE a (x);\nINSERT INTO b VALUES (1);").exited(2).said(&["the setup fails: no such table: b"]);
    with("CREATE TABLE a (x);\n.shell true").exited(2).said(&["in ../given.sql, line 2", "command of the shell"]);
    with("SELECT 1;").exited(2).said(&["no CREATE TABLE"]);
    sandbox.morphgrid(&["run", ".", &using(&["cat"])]).exited(2).said(&["does not tell its dialect"]);
}

#[test]
fn the_digest_does_not_depend_on_the_jobs() {
    let digest = |jobs| example().run(0, &["--count=200", jobs])["digest"].clone();
    assert_eq!(digest("--jobs=1"), digest("--jobs=3"));
}
