//! `search`, `concolic` and `weak-mutation`, on Python and on C.

use serde_json::{Value, json};

use crate::support::{Sandbox, repository};

const THREE_INTS: &str = "[randint(-10000, 10000) for _ in range(3)]";

fn searching(subject: &str, generate: &str) -> Sandbox {
    let campaign = format!(
        "[target]\npython = 'm:f'\nspread = true\n[coverage]\nof = ['m.py']\n\
         [sources]\ngenerate = '''{generate}'''\nstrategy = 'search'\ncount = 40\n"
    );
    Sandbox::with(&[("m.py", subject), ("campaign.toml", &campaign)])
}

fn of_the_bench(name: &str, generate: &str) -> Sandbox {
    searching(&std::fs::read_to_string(repository(&format!("bench/campaigns/branches/{name}.py"))).unwrap(), generate)
}

fn missing_lines(result: &Value) -> &Value {
    &result["coverage"]["files"][0]["missing_lines"]
}

fn infeasible_lines(result: &Value) -> Vec<u64> {
    let unreached = result["search"]["unreached"].as_array().unwrap().iter();
    unreached.filter(|it| it["infeasible"] == true).map(|it| it["line"].as_u64().unwrap()).collect()
}

#[test]
fn it_reaches_what_random_sources_miss() {
    let curve = "[uniform(-10000, 10000) for _ in range(2)]";
    for (name, generate) in [("triangle", THREE_INTS), ("loop_flag", THREE_INTS), ("curve", curve)] {
        let sandbox = of_the_bench(name, generate);
        assert_eq!(missing_lines(&sandbox.run(0, &["--set=sources.runs=100000"])), &json!([]), "{name}");
        assert_ne!(missing_lines(&sandbox.run(0, &["--set=sources.strategy='random'", "--count=2000"])), &json!([]));
    }
}

#[test]
fn it_spells_out_the_words_that_a_parser_wants() {
    let result =
        of_the_bench("request", "[text(0, 16, ' ./0123456789=?EGPTUcdiklo')]").run(0, &["--set=sources.runs=8000"]);
    assert!(result["coverage"]["branches"]["covered"].as_u64() >= Some(14), "{}", result["coverage"]);
}

#[test]
fn each_method_alone_solves_an_equation() {
    let sandbox = searching("def f(a, b, c):\n    if a + 2 * b == 7411:\n        return 1\n    return 0\n", THREE_INTS);
    for method in ["avm", "quasi-newton", "relaxation", "genetic", "annealing", "hybrid"] {
        let result = sandbox.run(0, &[&format!("--set=sources.method='{method}'"), "--set=sources.runs=1500"]);
        assert_eq!(missing_lines(&result), &json!([]), "{method}");
    }
}

#[test]
fn an_infeasible_branch_is_reported_with_the_nearest_input() {
    let sandbox = of_the_bench("linear", THREE_INTS);
    for strategy in ["search", "concolic"] {
        let result = sandbox.run(0, &[&format!("--set=sources.strategy='{strategy}'")]);
        let [branch] = &result["search"]["unreached"].as_array().unwrap()[..] else { panic!("{result}") };
        assert_eq!(
            (&branch["line"], &branch["outcome"], &branch["infeasible"]),
            (&json!(6), &json!(true), &json!(true))
        );
        let [a, b, c] = [0, 1, 2].map(|at| branch["nearest"][at].as_i64().unwrap());
        assert_eq!(branch["distance"].as_f64(), Some((13_500 - (4 * a - 2 * b + 2 * c)) as f64));
    }
    sandbox.morphgrid(&["run", "."]).said(&["infeasible m.py:6", "can never be true", "at distance 308"]);
}

#[test]
fn z3_proves_what_narrowing_cannot() {
    let subject = "def f(a, b, c):\n    if a > b and b > c and c > a:\n        return 1\n    return f'{a}'\n";
    assert_eq!(infeasible_lines(&searching(subject, THREE_INTS).run(0, &[])), [2]);
}

#[test]
fn nothing_is_called_infeasible_that_is_only_hard() {
    let guarded = |before: &str, test: &str| {
        format!("{before}\ndef f(a, b, c):\n    if {test}:\n        return 1\n    return 0\n")
    };
    for (subject, generate) in [
        (guarded("import zlib", "zlib.crc32(str(a).encode() + str(b).encode()) == 2743272264"), THREE_INTS),
        (guarded("", "(a ^ 4242) * 20001 + (b ^ 77) == 5 * 20001 + (c ^ 9) * 10**9 + 0.5"), THREE_INTS),
        (guarded("calls = []", "calls.append(a) or len(calls) > 10**6"), THREE_INTS),
        (guarded("", "a + 1.0 == a"), "[uniform(0, 10), 0, 0]"),
        (guarded("", "type(a) is float"), "[randint(0, 9) if randint(0, 1 << 60) != 77777 else 0.5, 0, 0]"),
    ] {
        let result =
            searching(&subject, generate).run(0, &["--set=sources.strategy='concolic'", "--set=sources.runs=300"]);
        assert_eq!((missing_lines(&result), infeasible_lines(&result)), (&json!([4]), vec![]), "{subject}");
    }
}

#[test]
fn a_goal_is_a_line_or_a_path_and_one_that_is_missed_ends_with_the_budget() {
    let subject = "def f(a, b, c):
    if a == 4242:
        c += 1
    if b - a == 17:
        c += 2
    if hash(str(c)) == 1:
        return None
    return c
";
    let sandbox = searching(subject, THREE_INTS);
    let result = sandbox.run(0, &["--set=sources.goal=['m.py:3', 'm.py:5']", "--count=1"]);
    assert_eq!((&result["search"]["goal_reached"], missing_lines(&result)), (&json!(true), &json!([7])));

    let result = sandbox.run(0, &["--set=sources.goal=7", "--set=sources.runs=600"]);
    assert_eq!(result["search"]["goal_reached"], false);
    assert!(result["warnings"][0].as_str().unwrap().contains("m.py:7, was not reached when the budget ended"));
    assert!(result["search"]["strategies"][0]["runs"].as_u64() <= Some(600));
    sandbox
        .morphgrid(&["check", ".", "--set=sources.goal='m.py:1'"])
        .exited(2)
        .said(&["no statement of a function begins"]);
}

#[test]
fn it_stays_in_the_generators_domain_and_keeps_the_inputs_that_crash() {
    let subject = "def f(a, b):
    assert a % 2 == 0 and 0 <= b <= a <= 2000, 'outside'
    if a == 1501 or b > 5000:
        return 1
    return 1 / (a + b - 2777 if b > 1000 and a + b == 2777 else 1)
";
    let result = searching(subject, "[[2 * n, randint(0, 2 * n)] for n in [randint(0, 1000)]][0]")
        .run(1, &["--set=sources.runs=3000"]);
    let [finding] = &result["findings"].as_array().unwrap()[..] else { panic!("{}", result["findings"]) };
    assert_eq!((&finding["cause"], &finding["shrunk"]), (&json!("ZeroDivisionError in f"), &json!(true)));
    assert_eq!(missing_lines(&result), &json!([4]));
}

#[test]
fn instrumented_python_does_what_the_original_does() {
    let subject = "import functools
class Box:
    def __init__(self, v): self.__v = v
    def __lt__(self, other):
        'Chains inside a chain.'
        return 0 <= 1 <= 2 and self.__v < other.__v
@functools.cache
def grade(v, limit=1 < 2):
    try:
        for at, _ in enumerate([1, 2]), (3, 4):
            pass
    except(ValueError):return 'never'
    else:
        while(v)>9000 or not v:v = v // 2 + 1
    return [w for w in range(3) if w not in(1,) # why
            and w is not None]
def f(a, b, c):
    assert grade(a) == [0, 2] and f'{a<b=}'.startswith('a<b=')
    assert (Box(a) < Box(b) < Box(c)) == (sorted({a, b, c}) == [a, b, c])
    assert (lambda: a if a > b else b)() == max(a, b) and (a or 'zero') != 0
    if (d := a - b) == 1234 < c:
        return d
    return 0
";
    let result = searching(subject, THREE_INTS).run(0, &["--set=sources.runs=1500"]);
    assert!(!missing_lines(&result).as_array().unwrap().contains(&json!(22)), "{result}");
    let never_false = result["search"]["unreached"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["line"] == 19 && it["outcome"] == false);
    assert_eq!(never_false.count(), 1);
}

#[test]
fn a_target_that_loops_for_ever_on_some_inputs_costs_the_search_only_steps() {
    let subject = "def f(a, b, c):\n    while a == 4242:\n        pass\n    return 0\n";
    let result = searching(subject, THREE_INTS).run(1, &["--set=target.timeout='1s'", "--set=budget.shrink_steps=0"]);
    assert_eq!(
        (&result["findings"][0]["kind"], &result["findings"][0]["sources"][0][0]),
        (&json!("timeout"), &json!(4242))
    );
}

fn in_c(file: &str, argument: &str) -> String {
    format!(
        "[target]\nbuild = ['cc', '-O2', '-o', 's', '{file}', '-lm']\ncommand = ['./s', '{argument}']\noutput = 'text'\n\
         [coverage]\nof = ['{file}']\n[sources]\ngenerate = '{THREE_INTS}'\nstrategy = 'search'\nruns = 1000\ncount = 40\n"
    )
}

#[test]
fn it_solves_three_equations_in_c() {
    let sandbox = Sandbox::with(&[("campaign.toml", &in_c("subjects.c", "linear"))]);
    sandbox.copy_in("cli/tests/campaigns/paths/subjects.c");
    let covered = sandbox.run(0, &["--set=sources.goal=34"]);
    assert_eq!(covered["search"]["goal_reached"], true);
    assert!(covered["coverage"]["files"][0]["covered_lines"].as_array().unwrap().contains(&json!(34)));
}

#[test]
fn c_is_instrumented_around_what_has_to_stay_constant() {
    let subject = r#"#include <stdio.h>
#define CONSTANT(test) _Static_assert(test, "")
#define QUOTED(text) #text
struct flags { unsigned ready : 1; const char *name; };
int main(void) {
    static const int sizes[1 < 2 ? 2 : 3] = {3 > 2};
    struct flags flags = {1, 0};
    int a, b;
    CONSTANT(2 > 1);
    if (QUOTED(a < 3)[0] != 'a') return 1;
    if (scanf("[%d,%d", &a, &b) != 2 || flags.name != NULL || !flags.ready) goto end;
    switch (a - b) {
    case 1 + 4241:
        puts("far");
        break;
    default:
        do a /= 2; while (a > sizes[0] && a);
    }
end:
    return puts("") < 0;
}
"#;
    let result =
        Sandbox::with(&[("s.c", subject), ("campaign.toml", &in_c("s.c", ""))]).run(0, &["--set=sources.runs=300"]);
    assert_eq!(missing_lines(&result), &json!([]));
}

#[test]
fn a_server_in_c_is_searched_too() {
    let settings =
        ["--count=20", "--set=sources.strategy='search'", "--set=sources.runs=100", "--set=coverage.of=['distance.c']"];
    let result = Sandbox::with(&[])
        .morphgrid(&[&["run", &repository("examples/edit-distance"), "--json"], &settings[..]].concat())
        .json(0);
    assert!(result["search"]["strategies"][0]["kept"].as_u64() > Some(0));
}

#[test]
fn a_call_that_hangs_during_the_search_becomes_a_finding() {
    let sandbox = searching("import time\ndef f(a, b, c):\n    if a == 999:\n        time.sleep(100)\n", THREE_INTS);
    let result =
        sandbox.run(1, &["--set=target.timeout='300ms'", "--set=sources.runs=250", "--set=budget.shrink_steps=0"]);
    assert_eq!(result["findings"][0]["kind"], "timeout");
}

#[test]
fn a_proof_knows_the_order_of_evaluation_and_that_a_batch_is_no_single_input() {
    let subject = "def f(a, b, c):\n    t = [0, 0]\n    t[1 if k == 7777 else 0] = (k := a | 0 if b >= -10000 else 0)\n    return t\n";
    let concolic = ["--set=sources.strategy='concolic'", "--set=sources.runs=300"];
    let result = searching(subject, THREE_INTS).run(0, &concolic);
    assert!(
        result["search"]["unreached"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["condition"] == "k == 7777" && it["infeasible"] == false)
    );
    let batched = searching("def f(xs):\n    return xs if len(xs) > 1 else xs[:]\n", "randint(0, 9)");
    let result = batched.run(0, &[&concolic[..], &["--set=target.spread=false", "--set=target.batch=true"]].concat());
    assert!(infeasible_lines(&result).is_empty());
}

#[test]
fn a_target_that_cannot_be_instrumented_says_why() {
    let sandbox = Sandbox::with(&[("s.cpp", "int main() {}"), ("campaign.toml", &in_c("s.cpp", ""))]);
    sandbox.morphgrid(&["run", "."]).exited(2).said(&["cannot be instrumented, as s.cpp is neither Python nor C"]);
    let sandbox = searching("f = max\n", THREE_INTS);
    sandbox.morphgrid(&["check", "."]).exited(2).said(&["cannot be instrumented", "no function"]);
}

#[test]
fn weak_mutation_kills_the_mutants_that_differ_only_at_a_boundary() {
    let sandbox = searching("def f(a, b, c):\n    if a + b > 7411:\n        return a + b\n    return 0\n", THREE_INTS);
    let relation = "[relations.r]\nfollowup = '[x[0] + 1, x[1], 0]'\nexpect = '(fy > 0) == (x[0] + x[1] >= 7411)'\n[mutants]\nof = ['m.py']\n";
    sandbox.write("campaign.toml", &(sandbox.read("campaign.toml") + relation));
    let killed = |more: &[&str]| sandbox.run(0, more)["mutation"]["killed"].as_u64().unwrap();
    let weakly = killed(&["--set=sources.strategy=['search', 'weak-mutation']", "--set=sources.runs=1000"]);
    assert!(weakly >= killed(&["--set=sources.strategy='random'", "--count=600"]) + 2);
}

#[test]
fn the_example_finds_its_fault_and_its_dead_rule() {
    let sandbox = Sandbox::with(&[]);
    let result = sandbox.morphgrid(&["run", &repository("examples/search"), "--json"]).json(1);
    assert_eq!((&result["findings"][0]["relation"], infeasible_lines(&result)), (&json!("turn"), vec![11]));
    sandbox
        .morphgrid(&["replay", &repository("examples/search"), result["findings"][0]["id"].as_str().unwrap()])
        .exited(1);
}
