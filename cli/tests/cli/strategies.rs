//! The strategies that need no instrumentation, seen through the inputs that the target gets.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::Sandbox;

const LOGGING: &str = "import json, os
def f(x):
    with open(os.environ['LOG'], 'a') as log:
        print(json.dumps(x), file=log)
    return x
";

fn campaign(sources: &str) -> Sandbox {
    let campaign = format!("[target]\npython = 'm:f'\n[coverage]\nof = ['m.py']\n[sources]\n{sources}");
    Sandbox::with(&[("m.py", LOGGING), ("campaign.toml", &campaign)])
}

fn inputs(sandbox: &Sandbox, more: &[&str]) -> (Value, Vec<Value>) {
    sandbox.write("../log", "");
    let result = sandbox.run(0, &[&["--jobs=1", "--no-cache"], more].concat());
    (result, sandbox.read("../log").lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

#[test]
fn boundary_begins_with_the_ends_of_every_draw_and_has_the_edges_of_integer_types() {
    let sandbox = campaign(
        "generate = '[randint(-500, 500), [uniform(0, 1) for _ in range(randint(0, 3))]]'\nstrategy = 'boundary'\ncount = 80",
    );
    let (_, inputs) = inputs(&sandbox, &[]);
    assert_eq!(inputs[0], json!([-500, []]));
    assert!(inputs.contains(&json!([500, [1.0, 1.0, 1.0]])));
    assert!([0, -1, 127, 256].iter().all(|edge| inputs.iter().any(|input| input[0] == *edge)));
}

#[test]
fn adaptive_spreads_its_sources_and_a_larger_count_only_adds_to_them() {
    let sandbox = campaign("generate = '[uniform(0, 1), uniform(0, 1000)]'\nstrategy = 'adaptive'\ncount = 40");
    let closest_pair = |inputs: &[Value]| {
        let points =
            Vec::from_iter(inputs.iter().map(|it| (it[0].as_f64().unwrap(), it[1].as_f64().unwrap() / 1000.0)));
        let pairs = (0..points.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        pairs.map(|(a, b)| (points[a].0 - points[b].0).hypot(points[a].1 - points[b].1)).fold(1.0, f64::min)
    };
    let spread = inputs(&sandbox, &[]).1;
    assert!(closest_pair(&spread) > 2.0 * closest_pair(&inputs(&sandbox, &["--set=sources.strategy='random'"]).1));
    assert_eq!(inputs(&sandbox, &["--count=150"]).1[..40], spread);
}

#[test]
fn partition_has_every_allowed_pair_of_choices_in_few_cases_and_names_those_it_cannot_make() {
    let sandbox = campaign(
        "generate = '[randint(-900, 900), randint(0, 2), text(0, 5)]'\nstrategy = 'partition'\ncount = 50\n\
         constraints = ['not (sign == \"zero\" and name == \"empty\")']\n[sources.categories]\n\
         sign = { minus = 'x[0] < 0', zero = 'x[0] == 0', plus = 'x[0] > 0' }\n\
         mode = { a = 'x[1] == 0', b = 'x[1] == 1', c = 'x[1] == 2' }\n\
         name = { empty = 'x[2] == \"\"', some = 'len(x[2]) < 9', long = 'True' }",
    );
    let (result, inputs) = inputs(&sandbox, &[]);
    let kept = result["search"]["strategies"][0]["kept"].as_u64().unwrap() as usize;
    let frames = Vec::from_iter(
        inputs[..kept]
            .iter()
            .map(|it| [it[0].as_i64().unwrap().signum(), it[1].as_i64().unwrap(), (it[2] == "").into()]),
    );
    let pairs = |a: usize, b: usize| BTreeSet::from_iter(frames.iter().map(|frame| (frame[a], frame[b]))).len();
    assert_eq!((pairs(0, 1), pairs(1, 2), pairs(0, 2)), (9, 6, 5));
    assert!(
        kept <= 11 && result["warnings"][0].as_str().unwrap().contains("sign = minus with name = long"),
        "{result}"
    );
    sandbox
        .morphgrid(&["check", ".", "--set=sources.categories.sign.zero='x[7]'"])
        .exited(2)
        .said(&["sources.categories.sign.zero"]);
}

#[test]
fn iterative_gets_beyond_the_generator_by_way_of_follow_ups() {
    let campaign = "[target]\npython = 'm:f'\n[sources]\ngenerate = 'randint(1, 9)'\ncount = 30\n\
                    [relations.tenfold]\nfollowup = '10 * x'\nexpect = 'fy == 10 * fx'";
    let sandbox = Sandbox::with(&[("m.py", "def f(x): return x % 5000"), ("campaign.toml", campaign)]);
    sandbox.run(0, &[]);
    let result = sandbox.run(1, &["--set=sources.strategy='iterative'"]);
    assert!(result["findings"][0]["sources"][0].as_i64() >= Some(100));
    sandbox.morphgrid(&["replay", ".", result["findings"][0]["id"].as_str().unwrap()]).exited(1);
}

#[test]
fn mistakes_in_a_strategys_keys_are_named() {
    let sandbox = campaign("generate = 'randint(0, 9)'\ncount = 5");
    for (settings, phrase) in [
        (&["sources.strategy='serach'"][..], "did you mean `search`"),
        (&["sources.runs=5"], "`runs` needs a `strategy`"),
        (&["sources.strategy='boundary'", "sources.method='avm'"], "belongs to the strategy `search`"),
        (&["sources.strategy='weak-mutation'"], "needs mutants"),
        (&["sources.strategy='search'", "sources.goal='n.py:3'"], "there is no file `n.py`"),
        (&["sources.save='../up'"], "a corpus's name"),
    ] {
        let flags = Vec::from_iter(settings.iter().flat_map(|setting| ["--set", setting]));
        sandbox.morphgrid(&[&["check", "."], &flags[..]].concat()).exited(2).said(&[phrase]);
    }
}
