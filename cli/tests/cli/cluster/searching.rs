//! Strategies and corpora across workers.

use serde_json::json;

use super::*;

const SUBJECT: &str = "def f(x):
    a, b = x
    if a * 3 - b == 7411:
        return a + b if a % 97 == 5 else a
    if hash(str(a)) == 1:
        return None
    return 0
";

const CAMPAIGN: &str = "[target]
python = 'm:f'
[sources]
generate = '[randint(-9000, 9000), randint(-9000, 9000)]'
count = 60
[relations.pair]
sources = 2
followup = '[xs[0][0] + 97, xs[0][1] + 291]'
expect = '(fy == 0) == (fx == 0) and fy >= fx'
[mutants]
of = ['m.py']
[coverage]
of = ['m.py']
";

#[test]
fn discovery_and_a_bandit_give_on_three_workers_what_they_give_on_one() {
    let cluster = Cluster::with(&[("m.py", SUBJECT), ("campaign.toml", CAMPAIGN)]);
    let (_coordinator, _workers) = (cluster.coordinator(&[]), ["a", "b", "c"].map(|name| cluster.worker(name)));
    let discover = ["discover", ".", "--cases=200", "--set=target.python='statistics:fmean'"];
    let found = cluster.ask(&discover).json(0);
    assert_eq!(found, cluster.sandbox.morphgrid(&[&discover[..], &["--json", "--jobs=1"]].concat()).json(0));
    assert_ne!(found["relations"], json!([]));

    let select = [
        "--set=select.strategy='bandit'",
        "--set=relations.far={followup='[x[0] + randint(0, 99), 0]', expect='y[0] - x[0] < 95'}",
        "--count=600",
    ];
    let result = essence(cluster.ask(&[&["submit", ".", "--wait"], &select[..]].concat()).json(1));
    assert_eq!(result, essence(cluster.sandbox.run(1, &[&select[..], &["--jobs=1"]].concat())));
}

#[test]
fn a_corpus_that_one_campaign_saves_raises_anothers_coverage_and_no_digest_depends_on_the_workers() {
    let cluster = Cluster::with(&[("m.py", SUBJECT), ("campaign.toml", CAMPAIGN)]);
    let (mut coordinator, _workers) = (cluster.coordinator(&[]), ["a", "b", "c"].map(|name| cluster.worker(name)));
    let submit = |more: &[&str]| essence(cluster.ask(&[&["submit", ".", "--wait"], more].concat()).json(0));
    let saving = [
        "--set=sources.strategy=['search', 'weak-mutation', 'adaptive']",
        "--set=sources.runs=6000",
        "--set=sources.save='hard'",
    ];
    let (using, covered) =
        (["--set=sources.corpus='hard'", "--seed=5"], |result: &Value| result["coverage"]["lines"]["covered"].as_u64());

    assert_eq!(submit(&saving), essence(cluster.sandbox.run(0, &[&saving[..], &["--jobs=1"]].concat())));
    coordinator.restart();
    eventually("it is back", || cluster.ask(&["corpus"]).code == 0);
    let result = submit(&using);
    assert_eq!(result, essence(cluster.sandbox.run(0, &[&using[..], &["--jobs=1"]].concat())));
    assert!(covered(&result) > covered(&submit(&using[1..])));
    assert_eq!(cluster.ask(&["corpus"]).json(0)[0]["name"], json!("hard"));
}
