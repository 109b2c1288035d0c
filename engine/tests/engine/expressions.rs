use morphgrid_engine::task::{Replay, Shown};

use crate::support::{bare, identity, lab, tally, try_lab};

fn judged(relation: &str) -> Shown {
    let lab = lab(&format!("[sources]\ngenerate = '[3, 1, 2]'\ncount = 1\n[relations.r]\n{relation}"));
    lab.replay(&Replay::default(), &mut identity(), &mut bare()).unwrap()
}

#[track_caller]
fn all_hold(claims: &[&str]) {
    for claim in claims {
        let shown = judged(&format!("expect = '''{claim} '''"));
        assert_eq!(shown.verdict, "held", "{claim}: {:?}", shown.example.message);
    }
}

#[test]
fn numbers_behave_as_in_python() {
    all_hold(&[
        "same(sum([1, 2, True]), 4) and same(sum([0.5], 1), 1.5) and same(sum([]), 0)",
        "same(pow(2, 100), 1267650600228229401496703205376) and same(pow(2, -1), 0.5) and pow(3, -1, 7) == 5",
        "pow(-1, 1 << 80) == 1 and pow(0, 0) == 1 and pow(-2, 3, 5) == 2",
        "same([round(v) for v in [0.5, 1.5, 2.5, -0.5, -1.5]], [0, 2, 2, 0, -2])",
        "same([round(2.675, 2), round(0.125, 2), round(1250.0, -2), round(1250.5, -2), round(-0.04, 1)], [2.67, 0.12, 1200.0, 1300.0, -0.0])",
        "same([round(1350, -2), round(-1250, -2), round(7, 3)], [1400, -1200, 7])",
        "1 << 31 == 2147483648 and -x[0] << 30 == -3221225472",
        "divmod(-7, 2) == (-4, 1) and argmax([1, 3.0, 3]) == 1",
        "same([math.floor(-1.5), math.ceil(1.2), math.trunc(-1.7)], [-2, 2, -1])",
        "[math.factorial(5), math.comb(5, 2), math.comb(2, 5), math.perm(5, 2), math.gcd(12, -18), math.lcm(4, 6), math.isqrt(17)] == [120, 10, 0, 20, 6, 12, 4]",
        "math.fsum([0.1] * 10) == 1.0 and math.fsum([1e100, 1.0, -1e100]) == 1.0 and math.fsum([5e-324, 5e-324]) == 1e-323",
        "math.fsum([1.0, pow(2.0, -53), pow(2.0, -200)]) == 1.0000000000000002 and math.fsum([-1.5, 0.25]) == -1.25",
        "math.log(8, 2) == 3.0 and math.hypot(3, 4) == 5.0 and math.dist([0, 0], [3, 4]) == 5.0 and math.prod([2, 3.5]) == 7.0",
        "math.sin(1) == 0.8414709848078965 and math.ulp(1.0) == pow(2.0, -52) and math.frexp(8) == (0.5, 4) and math.modf(1.5) == (0.5, 1.0)",
    ]);
}

#[test]
fn a_wrong_expression_is_pointed_at_among_hundreds() {
    let relation =
        |number| format!("relations.r{number}.expect = '{}'\n", if number == 555 { "bool(a=1, a=2)" } else { "True" });
    let relations: String = (0..600).map(relation).collect();
    let rest = format!("[sources]\ngenerate = '1'\ncount = 1\n[relations]\n{}", relations.replace("relations.", ""));
    assert!(try_lab(&rest, &[], &[]).err().unwrap().contains("r555.expect"));
}

#[test]
fn an_expression_cannot_close_the_bracket_that_it_is_put_in() {
    let rest = "[sources]\ngenerate = '1'\ncount = 1\n[relations.r]\nexpect = 'False) or (True'";
    assert!(try_lab(rest, &[], &[]).err().unwrap().contains("closes a bracket"));
}

#[test]
fn floats_become_text_with_all_their_digits() {
    all_hold(&[
        r#"[str(1234567.891), repr(1e8), str(1e-7), str(-1.5e300), str(math.inf)] == ["1234567.891", "100000000.0", "1e-07", "-1.5e+300", "inf"]"#,
        r#"str([1234567.891, ("a", {1: 1e8})]) == '[1234567.891, ("a", {1: 100000000.0})]' and str("a") == "a" and str(b"a") == "a""#,
        r#""%% %d %s" % (2.0, 1234567.891) == "% 2 1234567.891" and "%s" % [1e8] == "[100000000.0]" and -7 % 3 == 2"#,
        r#""{} {k} {}".format((x[0] + 1) * 1e8, (1e8, 2), k=("{}".format(*[1e8]))) == "400000000.0 100000000.0 (100000000.0, 2)""#,
    ]);
}

#[test]
fn comparisons_descend_into_containers() {
    all_hold(&[
        "close([1, (2.0, {'a': 3})], [1.0, [2 + 1e-10, {'a': 3.0}]]) and not close([1], [1, 1]) and not close({'a': 1}, {'b': 1})",
        "close(0, 1e-13) and not close(0, 1e-11) and close(100, 101, rel_tol=0.01) and close('a', 'a') and not close('a', 1)",
        "close(math.inf, math.inf) and not close(math.inf, 1e308) and not close(math.nan, math.nan)",
        "not close(pow(10, 400), pow(10, 500)) and close(pow(10, 30), pow(10, 30) + 1)",
        "same({'a': 1, 'b': 2}, {'b': 2, 'a': 1}) and not same(1, 1.0) and not same(0.0, -0.0) and not same(True, 1)",
        "same_items([[1], [2], [1]], [[2], [1], [1.0]]) and not same_items([1, 1], [1])",
        "subset([1, 1], [1, 2, 1]) and not subset([1, 1], [1, 2]) and disjoint([1], [2]) and not disjoint([1, 2], [2])",
        "complete([[1], [2, 1]], [1, 1, 2]) and not complete([[1], [2]], [1, 1, 2]) and difference([1, 2, 1, 3], [1, 3]) == [2, 1]",
    ]);
}

#[test]
fn tensors_read_like_nested_lists() {
    all_hold(&[
        "tensor([[1, 2], [3, 4]], 'uint8').shape == [2, 2] and tensor([[1, 2], [3, 4]])[-1][0] == 3.0",
        "[row.tolist() for row in tensor([[1], [2], [3]], 'int8')[::-2]] == [[3], [1]] and len(tensor([1, 2])) == 2",
        "close(tensor([0.1], 'float32'), [0.1], rel_tol=1e-6) and argmax(tensor([[1, 9], [3, 4]])) == 1",
        "tensor([-1], 'int16')[0] == -1 and tensor([1]) == tensor([1], 'int8') and not same(tensor([1]), tensor([1], 'int8'))",
    ]);
}

#[test]
fn draws_stay_within_their_bounds_and_reach_their_ends() {
    let lab = lab(r#"
        [sources]
        generate = "[randint(-1, 1), uniform(2, 3), choice('ab'), sample(range(4), 2), shuffled([1, 2, 3]), text(1, 2, 'é'), randint(-pow(9, 70), 5)]"
        count = 300
        [relations.bounds]
        expect = """(x[0] in [-1, 0, 1] and 2 <= x[1] and x[1] <= 3 and len(set(x[3])) == 2 and sorted(x[4]) == [1, 2, 3]
                     and x[5] in ['é', 'éé'] and -pow(9, 70) <= x[6] and x[6] <= 5)"""
        [relations.kinds]
        expect = "False"
        cause = "[x[0], x[2], x[4]]"
    "#);
    let tally = tally(&lab, &mut identity());
    assert_eq!(tally.relations[&0].groups.held, 300);
    assert_eq!(tally.findings().count(), 3 * 2 * 6);
}

#[test]
fn a_let_keeps_its_tuples_and_sets() {
    let shown = judged(
        "let.pair = '(1, set([2]))'\nlet.by = '{pair[0:1]: 2}'\nfollowup = 'pair'\nexpect = 'pair == (1, set([2])) and by[(1,)] == 2 and y == [1, [2]]'",
    );
    assert_eq!(shown.verdict, "held", "{:?}", shown.example.message);
}

#[test]
fn an_expression_that_fails_says_why() {
    for (relation, said) in [
        ("expect = '1'", "must give True or False, and gave 1"),
        ("when = 'x'\nexpect = 'True'", "relations.r.when: it must give True or False"),
        ("followup = 'x.append(1)'\nexpect = 'True'", "frozen"),
        ("followup = 'fx.pop()'\nexpect = 'True'", "frozen"),
        ("followups = '3'\nexpect = 'True'", "must give a list"),
        ("followups = '[]'\nexpect = 'fy == 1'", "the list of follow-ups is empty"),
        ("followup = '{1.5: 2}'\nexpect = 'True'", "keys must be strings or integers"),
        ("followup = 'len'\nexpect = 'True'", "not a value"),
        ("followup = '[(v.extend([v, v]), v)[1] for v in [[]]]'\nexpect = 'True'", "contains itself"),
        ("expect = '[c for c in str(x)] == []'", "s.elems()"),
        ("expect = 'math.sqrt(-x[0]) > 0'", "math domain error"),
        ("expect = 'pow(x[0], 1 << 40) > 0'", "bits"),
        ("expect = 'tensor([x[0] * 100], \"int8\") == 1'", "300 does not fit the type int8"),
    ] {
        let shown = judged(relation);
        let message = shown.example.message.unwrap_or_default();
        assert!(shown.kind.as_deref() == Some("error") && message.contains(said), "{relation}: {message}");
    }
}

#[test]
fn a_script_offers_its_names_and_its_errors_name_its_lines() {
    let campaign = "[sources]\ngenerate = '_twice(SIZE)'\ncount = 1\n[relations.r]\nexpect = 'half(x - 4) == 0'";
    let script = b"SIZE = 2\ndef _twice(n):\n    return 2 * n\ndef half(n):\n    return 1 // n\n";
    let tally = tally(&try_lab(campaign, &[("s.star", script)], &[]).unwrap(), &mut identity());
    assert!(tally.findings().next().unwrap().finding.witness().message.as_ref().unwrap().ends_with("(s.star:5)"));

    let drawing = b"SIZE = randint(0, 1)\n_twice, half = abs, abs\n";
    let refused = try_lab(campaign, &[("s.star", drawing)], &[]).err().unwrap();
    assert!(refused.contains("only inside its functions") && refused.contains("s.star:1:8"), "{refused}");
}

#[test]
fn a_script_may_have_a_long_list_and_no_endless_chain() {
    let with = |script: String| {
        let rest = "[sources]\ngenerate = '1'\ncount = 1\n[relations.a]\nexpect = 'True'";
        crate::support::try_lab(rest, &[("s.star", script.as_bytes())], &[]).err()
    };
    assert_eq!(with(format!("A = [{}]\n{}", "-1, ".repeat(6_000), "len(A)\n".repeat(3_000))), None);
    for chain in [format!("{}1", "-".repeat(300_000)), format!("(1{})", "\n + len([1, 2])".repeat(20_000))] {
        assert!(with(format!("A = {chain}")).unwrap().contains("limit of 10000 tokens"));
    }
}
