//! Simple expressions are evaluated without Starlark, and nobody must be able to tell.

use std::cell::Cell;

use morphgrid_engine::lab::{Lab, Overlap, Slice};
use morphgrid_engine::tally::Tally;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::support::{Guarded, identity, seeded, try_lab};

const NUMBERS: &str = r#"0, 1, -1, 7, -7, 2147483648, 9007199254740993, 9223372036854775807, -9223372036854775808,
    100000000000000000000, 0.0, -0.0, 0.5, -2.5, 1.0, 9007199254740992.0, 1e308, {"$float": "inf"}, {"$float": "nan"}"#;
const OTHERS: &str = r#"true, false, null, "a", [], [1, 2.5, -3], [1.0, 2.5, -3], {"a": 2, "b": [0.5]}"#;

fn lab_of(keys: &str, script: &str) -> Lab {
    let cases = format!("[{NUMBERS}, {OTHERS}]");
    let rest = format!("allow_nan = true\n[sources]\nfile = 'cases.json'\n[relations.r]\nsources = 2\n{keys}");
    try_lab(&rest, &[("cases.json", cases.as_bytes()), ("s.star", script.as_bytes())], &[]).unwrap()
}

/// For each case: what came of its group, in full, and whether that took Starlark.
fn outcomes(lab: &Lab) -> Vec<(String, bool)> {
    let outcome = |index| {
        let (slice, took_starlark) =
            (Slice { relations: 0..1, indices: index..index + 1, round: None }, Cell::new(false));
        let mut host = Guarded(|_| {
            took_starlark.set(true);
            true
        });
        let parts = lab.judged(slice, &mut identity(), &mut host, &mut Overlap::default(), &mut Tally::default());
        let group = &parts.unwrap()[0].groups[0];
        let verdict = group.verdict.as_ref().unwrap().name();
        (format!("{:?} {} {verdict}", group.followups, group.draws.state()), took_starlark.get())
    };
    (0..lab.count()).map(outcome).collect()
}

/// The number of cases on which the shortcut was taken.
#[track_caller]
fn assert_as_in_starlark(expression: &str, script: &str) -> usize {
    let of = |text: &str| {
        outcomes(&lab_of(&format!("let.k = '3'\nlet.half = '0.5'\nfollowup = '''{text} '''\nexpect = '0 < 1'"), script))
    };
    // A shortcut makes no list.
    let pairs = of(expression).into_iter().zip(of(&format!("[{expression}][0]")));
    let taken = pairs.enumerate().filter(|(case, ((ours, took_starlark), (theirs, forced)))| {
        assert!(forced, "{expression}");
        assert_eq!(ours, theirs, "{expression}, on case {case}");
        !took_starlark
    });
    taken.count()
}

fn expressions() -> impl Strategy<Value = String> {
    const LEAVES: [&str; 20] = [
        "fx",
        "half",
        "x",
        "x",
        "fx",
        "xs[1]",
        "xs[-1]",
        "k",
        "0",
        "2",
        "4294967296",
        "0.0",
        "1.5",
        "1e308",
        "math.pi",
        "math.inf",
        "x[0]",
        "x[-1]",
        "x['a']",
        "'a'",
    ];
    const OF_ONE: [&str; 8] = ["-A", "not A", "abs(A)", "len(A)", "math.sqrt(A)", "math.exp(A)", "math.sin(A)", "x[A]"];
    const OF_TWO: [&str; 22] = [
        "A + B",
        "A - B",
        "A * B",
        "A / B",
        "A // B",
        "A % B",
        "A == B",
        "A != B",
        "A < B",
        "A <= B",
        "A > B",
        "A >= B",
        "A < 1 and B",
        "A < 1 or B",
        "B if A > 0 else 5",
        "close(A, B)",
        "close(A, B, abs_tol=2, rel_tol=0.5)",
        "same(A, B)",
        "uniform(A, B)",
        "randint(A, B)",
        "math.atan2(A, B)",
        "math.pow(A, B)",
    ];
    select(&LEAVES[..]).prop_map(String::from).prop_recursive(3, 8, 2, |inner| {
        let forms = prop_oneof![1 => select(&OF_ONE[..]), 3 => select(&OF_TWO[..])];
        (forms, inner.clone(), inner).prop_map(|(form, a, b)| format!("({})", form.replace('A', &a).replace('B', &b)))
    })
}

#[test]
fn a_shortcut_gives_the_value_and_makes_the_draws_that_starlark_does() {
    let taken = Cell::new(0);
    let check = |expression: String| {
        taken.set(taken.get() + assert_as_in_starlark(&expression, ""));
        Ok(())
    };
    TestRunner::new(seeded(150)).run(&expressions(), check).unwrap();
    assert!(taken.get() > 600, "it was taken only {} times", taken.get());
}

#[test]
fn so_does_one_that_reads_only_floats() {
    for expression in [
        "x / 0",
        "1 / x",
        "2 / 4",
        "-(2 * 3)",
        "x + 2 * math.pi",
        "x - 9007199254740993",
        "-abs(x * half)",
        "x * math.inf",
        "math.pow(x, 0)",
        "math.sqrt(x)",
        "x == 1",
        "x != fx",
        "x < 1",
        "x <= 1",
        "x > 1",
        "x >= 1",
        "close(x * x, 1)",
        "uniform(5, -1.5)",
        "uniform(0, math.inf)",
    ] {
        assert_as_in_starlark(expression, "");
    }
}

#[test]
fn a_name_that_the_script_defines_is_not_the_built_in_one() {
    assert!(assert_as_in_starlark("abs(x)", "") > 0);
    assert_eq!(assert_as_in_starlark("abs(x)", "def abs(v): return 42"), 0);
}

#[test]
fn a_name_without_a_value_is_an_error_in_a_branch_that_is_not_taken() {
    let outcomes = outcomes(&lab_of("followups = '[]'\nexpect = '0 < 1 or fy'", ""));
    assert!(outcomes.iter().all(|(outcome, _)| outcome.ends_with("failed")), "{outcomes:?}");
}
