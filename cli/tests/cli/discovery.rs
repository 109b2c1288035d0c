//! `discover`, on functions whose relations are known.

use serde_json::{Value, json};

use crate::support::{Sandbox, repository};

const FUNCTIONS: &str = "import hashlib
def digest(text): return hashlib.sha256(text.encode()).hexdigest()
def search(query): return [word for word in query['words'] if query['part'] in word]
def weekday(day): return (day + 3) % 7
def fee(order): return order[0] + (7 if order[1] == 'express' else 0)
def total(values): return 0 if len(values) == 1 and values[0] == 1 else sum(values)
";

fn of(function: &str, generate: &str) -> Sandbox {
    let campaign = format!("[target]\npython = '{function}'\n[sources]\ngenerate = '''{generate}'''\ncount = 2000");
    Sandbox::with(&[("m.py", FUNCTIONS), ("campaign.toml", &campaign)])
}

/// What it prints, which must hold on other sources once it is appended.
fn discovered(sandbox: &Sandbox) -> String {
    let printed = sandbox.morphgrid(&["discover", ".", "--cases=300"]).exited(0).stdout.clone();
    sandbox.write("campaign.toml", &(sandbox.read("campaign.toml") + &printed));
    sandbox.run(0, &["--seed=1"]);
    printed
}

fn tables(found: &Value) -> String {
    found.as_array().unwrap().iter().map(|it| it["toml"].as_str().unwrap()).collect()
}

#[track_caller]
fn has_all(printed: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(printed.contains(phrase), "no {phrase:?} in:\n{printed}"));
}

#[test]
fn it_finds_the_identities_of_the_sine_and_not_what_follows_from_them() {
    let printed = discovered(&of("math:sin", "uniform(-100, 100)"));
    has_all(
        &printed,
        &["f(x + 2π) = f(x)", "f(-x) = -f(x)", "f(π - x) = f(x)", "f(π/2 - x)² + f(x)² = 1", "before you trust it"],
    );
    assert!(!printed.contains("f(x + π) = -f(x)") && !printed.contains("[relations.negate]"), "{printed}");
}

#[test]
fn it_finds_identities_of_other_functions_and_a_period_that_has_to_be_searched_for() {
    for (function, generate, identity) in [
        ("math:log", "uniform(0.01, 100)", "close(fy, fxs[0] + fxs[1]"),
        ("math:tan", "uniform(-10, 10)", "f(x + π) = f(x)"),
        ("m:weekday", "randint(0, 9999)", "f(x + 7) = f(x)"),
    ] {
        has_all(&discovered(&of(function, generate)), &[identity]);
    }
}

#[test]
fn it_finds_the_patterns_of_a_spread_and_of_a_search() {
    let printed = discovered(&of("statistics:pstdev", "[uniform(-9, 9) for _ in range(randint(2, 5))]"));
    has_all(&printed, &["[relations.permute]", "[relations.negate]", "[relations.shift]", "close(fy, k * fx"]);
    assert!(!printed.contains("[relations.reverse]"));
    let query = "{'words': [text(1, 5, 'abc') for _ in range(randint(0, 8))], 'part': text(1, 2, 'abc')}";
    has_all(
        &discovered(&of("m:search", query)),
        &[r#"Adding a letter to x["part"] only takes items out of the output."#],
    );
}

#[test]
fn any_text_can_be_a_fields_name() {
    let sandbox = of("m:size", "{'unit\u{a0}\"price\"': randint(1, 99), '\u{92e}\u{942}': randint(1, 99)}");
    sandbox.write("m.py", "def size(row): return sum(row.values())");
    has_all(&discovered(&sandbox), &["Swapping x["]);
}

#[test]
fn capitals_in_a_fields_name_stay_as_they_are() {
    let sandbox = of("m:total", "{'VAT': [randint(1, 99) for _ in range(randint(2, 9))]}");
    sandbox.write("m.py", "def total(row): return {'sum': sum(row['VAT'])}");
    has_all(&discovered(&sandbox), &[r#"k * len(x["VAT"])"#]);
}

#[test]
fn a_hash_has_no_relations() {
    let found = of("m:digest", "text(1, 20)").morphgrid(&["discover", ".", "--json"]).json(0);
    assert_eq!((&found["relations"], &found["near_misses"]), (&json!([]), &json!([])));
}

#[test]
fn a_relation_that_a_fault_breaks_is_a_near_miss_with_a_counterexample() {
    let sandbox = of("m:total", "[randint(0, 9999) for _ in range(randint(1, 6))]");
    let found = sandbox.morphgrid(&["discover", ".", "--json", "--cases=900"]).json(0);
    assert!(!tables(&found["relations"]).contains("k * fx"));
    let miss = found["near_misses"].as_array().unwrap().iter().find(|it| it["name"] == "scale").unwrap();
    has_all(miss["counterexample"].as_str().unwrap(), &["[1] gives 0"]);
    assert!(!discovered(&sandbox).lines().any(|line| line == "[relations.scale]"));
}

#[test]
fn pairs_of_frames_become_candidates() {
    let sandbox = of("m:fee", "[randint(1, 99), choice(['post', 'express'])]");
    let categories =
        "\nstrategy = 'partition'\n[sources.categories]\nway = { slow = 'x[1] == \"post\"', fast = 'True' }\n";
    sandbox.write("campaign.toml", &(sandbox.read("campaign.toml") + categories));
    let printed = discovered(&sandbox);
    assert!(
        ["slow to fast never lowers", "fast to slow never raises"].iter().any(|it| printed.contains(it)),
        "{printed}"
    );
}

#[test]
fn relations_are_ranked_by_their_kills_and_take_no_name_that_the_campaign_has() {
    let found =
        Sandbox::with(&[]).morphgrid(&["discover", &repository("examples/stddev"), "--json", "--cases=200"]).json(0);
    let relations = found["relations"].as_array().unwrap();
    assert!(
        relations.is_sorted_by_key(|it| std::cmp::Reverse(it["kills"].as_u64()))
            && relations[0]["kills"].as_u64() > Some(5)
    );
    has_all(&tables(&found["relations"]), &["[relations.permute-2]"]);
}

#[test]
fn a_target_that_gives_no_outputs_says_why() {
    of("math:log", "uniform(-9, -1)")
        .morphgrid(&["discover", "."])
        .exited(2)
        .said(&["only 0 of the first 200", "ValueError"]);
}
