use morphgrid_engine::finding::Failure;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::Halt;
use morphgrid_engine::lab::Overlap;
use morphgrid_engine::tally::{Counts, Executions, Tally};
use morphgrid_engine::target::{Answer, Pace, Reply, Target, Trouble};
use morphgrid_engine::value::Value;

use crate::support::{Closure, bare, identity, lab, tally, try_lab};

/// Runs relations over the sources 0 to 9, and returns the inputs that the target saw too.
fn over_digits(target_keys: &str, relations: &str, mut answer: impl FnMut(i64) -> Answer + Send) -> (Tally, Vec<i64>) {
    let lab = try_lab(
        &format!("{target_keys}\n[sources]\nfile = 'n.json'\n{relations}"),
        &[("n.json", b"[0,1,2,3,4,5,6,7,8,9]")],
        &[],
    )
    .unwrap();
    let mut seen = Vec::new();
    let tally = tally(
        &lab,
        &mut Closure(|input: &Value| {
            seen.push(input.as_i64().unwrap());
            answer(input.as_i64().unwrap())
        }),
    );
    (tally, seen)
}

fn int(int: i64) -> Answer {
    Answer::Output(Value::Int(int))
}

fn kinds(tally: &Tally) -> Vec<(&str, u64)> {
    tally.findings().map(|found| (found.kind, found.finding.count)).collect()
}

#[test]
fn a_source_runs_once_for_all_relations() {
    let relations = "[relations.a]\nfollowup = 'x + 100'\nexpect = 'True'\n[relations.b]\nwhen = 'x < 9'\nsources = 2\nexpect = 'fxs[1] == fx + 1'";
    let (tally, seen) = over_digits("", relations, int);
    assert_eq!(seen, (0..10).chain(100..110).collect::<Vec<_>>());
    assert_eq!((tally.executions.run, tally.groups()), (20, Counts { held: 19, skipped: 1, ..Counts::default() }));
}

#[test]
fn a_guard_that_reads_no_output_keeps_the_target_from_running() {
    assert_eq!(over_digits("", "[relations.a]\nwhen = 'x > 7'\nexpect = 'True'", int).1, [8, 9]);
    assert_eq!(over_digits("", "[relations.a]\nwhen = 'fx > 7'\nexpect = 'True'", int).1.len(), 10);
}

#[test]
fn each_way_to_go_wrong_has_its_verdict() {
    let answer = |x| match x {
        1 | 2 => Failure::crash("one cause", format!("for {x}")).into(),
        3 => Answer::Rejected("rejected: odd".into()),
        -4 => Answer::Output([Value::Float(f64::NAN)].into_iter().collect()),
        -5 => int(0),
        6 => Answer::Output(Value::Null),
        _ => int(x * x),
    };
    let (tally, _) = over_digits("", "[relations.a]\nfollowup = '-x'\nexpect = 'fy - fx == 0'", answer);
    assert_eq!(tally.groups(), Counts { held: 4, violated: 1, failed: 4, skipped: 1 });
    assert_eq!(kinds(&tally), [("crash", 2), ("error", 1), ("nan", 1), ("violation", 1)]);
    assert_eq!((tally.relations[&0].unchanged, tally.relations[&0].skip_reasons["rejected: odd"]), (1, 1));
}

#[test]
fn nan_is_judged_like_any_value_where_it_is_allowed() {
    let (tally, _) = over_digits("allow_nan = true", "[relations.a]\nexpect = 'math.isnan(fx)'", |_| {
        Answer::Output(Value::Float(f64::NAN))
    });
    assert_eq!(tally.groups().held, 10);
}

#[test]
fn two_answers_for_one_input_are_flaky_unless_that_is_declared() {
    let run = |keys, relation| {
        let mut calls = 0;
        let (tally, _) = over_digits(keys, relation, |_| {
            calls += 1;
            int(calls)
        });
        tally
    };
    let (violated, unchanged) =
        ("[relations.a]\nfollowup = 'x + 20'\nexpect = 'fy == fx'", "[relations.a]\nfollowup = 'x'\nexpect = 'True'");
    assert_eq!(kinds(&run("", violated)), [("flaky", 10)]);
    assert_eq!(kinds(&run("", unchanged)), [("flaky", 10)]);
    assert_eq!(kinds(&run("deterministic = false", violated)), [("violation", 10)]);
    assert_eq!(kinds(&run("deterministic = false", unchanged)), []);
}

#[test]
fn a_dict_in_another_order_is_another_input() {
    let lab = lab(
        "[sources]\ngenerate = '{1: 2, 3: 4}'\ncount = 1\n[relations.a]\nfollowup = '{3: 4, 1: 2}'\nexpect = 'fy == fx'",
    );
    let tally = tally(&lab, &mut Closure(|input: &Value| Answer::Output(input.to_string().as_str().into())));
    assert_eq!((kinds(&tally), tally.relations[&0].unchanged), (vec![("violation", 1)], 0));
}

#[test]
fn adding_a_relation_changes_no_others_draws() {
    let (head, last) = (
        "[sources]\ngenerate = 'randint(0, 999)'\ncount = 9\n",
        "[relations.b]\nfollowup = 'gauss(x, 1)'\nexpect = 'False'\n",
    );
    let alone = tally(&lab(&format!("{head}{last}")), &mut identity());
    let second = tally(
        &lab(&format!("{head}[relations.a]\nfollowup = 'gauss(x, 1)'\nexpect = 'False'\n{last}")),
        &mut identity(),
    );
    assert_eq!(alone.relations[&0], second.relations[&1]);
    let followups = |relation| {
        second.findings().find(|found| found.relation == relation).unwrap().finding.witness().followups.clone()
    };
    assert_ne!(followups(0), followups(1));
}

#[test]
fn batches_of_any_size_give_one_tally_and_run_a_shared_source_once() {
    let lab = lab(
        "[sources]\ngenerate = 'randint(0, 999)'\ncount = 12\n[relations.a]\nsources = 3\nwhen = 'x > 300'\nexpect = 'fxs == xs'",
    );
    let whole = tally(&lab, &mut identity());
    for size in [1, 2, 4] {
        let (mut in_batches, mut overlap) = (Tally::default(), Overlap::default());
        for start in (0..12).step_by(size) {
            lab.tally(
                morphgrid_engine::lab::Slice { relations: 0..1, indices: start..start + size as u64, round: None },
                &mut identity(),
                &mut bare(),
                &mut overlap,
                &mut in_batches,
            )
            .unwrap();
        }
        assert_eq!(in_batches, whole);
    }
}

/// Answers 0 to everything, and notes which of each batch were marked as repeats.
struct Noting(Vec<Vec<usize>>, fn(i64) -> (Option<Trouble>, bool));

impl Target for Noting {
    fn call(&mut self, _: &[Value], _: Pace) -> Result<Vec<Reply>, Halt> {
        unreachable!()
    }

    fn call_with_repeats(&mut self, inputs: &[Value], repeats: &[usize], _: Pace) -> Result<Vec<Reply>, Halt> {
        self.0.push(repeats.to_vec());
        let replies = inputs.iter().map(|input| self.1(input.as_i64().unwrap()));
        Ok(replies.map(|(trouble, reused)| Reply { trouble, reused, ..int(0).into() }).collect())
    }
}

fn on_three(relation: &str, target: &mut Noting) -> Tally {
    let rest = format!("[sources]\nfile = 'n.json'\n[relations.a]\n{relation}");
    tally(&try_lab(&rest, &[("n.json", b"[1,2,3]")], &[]).unwrap(), target)
}

#[test]
fn a_cache_is_told_which_calls_test_for_a_second_answer() {
    let mut target = Noting(Vec::new(), |_| (None, false));
    on_three("followups = '[-x, -x, x, 9]'\nexpect = 'x < 3'", &mut target);
    assert_eq!(target.0, [vec![], vec![1, 2, 5, 6, 9, 10], vec![0, 1, 2, 3, 4]]);
}

#[test]
fn calls_are_counted_by_how_they_went_and_one_at_a_limit_is_not_repeated() {
    let how = |x| match x {
        1 | -1 => (Some(Trouble::AtLimit), false),
        2 => (Some(Trouble::Recovered), false),
        _ => (None, true),
    };
    let held = on_three("followup = '-x'\nexpect = 'True'", &mut Noting(Vec::new(), how));
    assert_eq!(held.executions, Executions { run: 3, reused: 3, at_limit: 2, recovered: 1 });
    let violated = on_three("followup = '-x'\nexpect = 'False'", &mut Noting(Vec::new(), how));
    assert_eq!(violated.executions, Executions { run: 4, reused: 6, at_limit: 2, recovered: 2 });
}

#[test]
fn a_failure_outranks_a_rejection_among_the_calls_of_a_group() {
    let answer = |x| match x {
        20 => Answer::Rejected("no".into()),
        30 => Failure::crash("boom", "").into(),
        _ => int(x),
    };
    for followups in ["[20, 30]", "[30, 20]"] {
        let (tally, _) = over_digits("", &format!("[relations.a]\nfollowups = '{followups}'\nexpect = 'True'"), answer);
        assert_eq!(kinds(&tally), [("crash", 10)]);
    }
}

#[test]
fn a_cause_parts_violations_into_findings_and_has_a_limit() {
    let with = |cause| over_digits("", &format!("[relations.a]\nexpect = 'x < 4'\ncause = '{cause}'"), int).0;
    assert_eq!(kinds(&with("x % 2")), [("violation", 3), ("violation", 3)]);
    assert_eq!(kinds(&with("\"a\" * (4084 + x)")), [("error", 5), ("violation", 1)]);
}

#[test]
fn an_example_has_all_that_its_group_had() {
    let relation = "[relations.a]\nlet.k = '20'\nfollowup = 'x + k'\nexpect = 'x != 3'";
    let (tally, _) = over_digits("", relation, |x| int(-x));
    let it = tally.findings().next().unwrap().finding.witness();
    let values = [&it.sources, &it.source_outputs, &it.lets, &it.followups, &it.followup_outputs];
    assert_eq!(values.map(|values| values[0].as_i64().unwrap()), [3, -3, 20, 23, -23]);
    assert_eq!((it.index, &it.message), (3, &None));
    let (tally, _) = over_digits("", "[relations.a]\nexpect = 'x'", int);
    let message = tally.findings().next().unwrap().finding.witness().message.clone().unwrap();
    assert!(message.contains("must give True or False, and gave 0"), "{message}");
}

#[test]
fn a_name_without_a_value_fails_its_group_and_says_what_is_lacking() {
    for (name, said) in [("label", "it has no label"), ("fy", "the list of follow-ups is empty")] {
        let sources = "[sources]\nfile = 'n.json'\nlabels = 'n.json'";
        let rest = format!("{sources}\n[relations.a]\nfollowups = '[]'\nexpect = 'fx == {name}'");
        let lab = try_lab(&rest, &[("n.json", b"[1]")], &[]).unwrap();
        let mut parts = [lab.part(0, lab.make_sources(0..1, &mut bare()).unwrap())];
        parts[0].groups[0].notes = None;
        lab.run(&mut parts, &mut identity(), Pace::Everything, &mut bare()).unwrap();
        let verdict = &parts[0].groups[0].verdict;
        assert!(matches!(verdict, Some(Verdict::Failed(it)) if it.message.contains(said)), "{verdict:?}");
    }
}

#[test]
fn a_group_fails_on_a_source_if_no_follow_up_can_be_to_blame() {
    let fails = |verdict, [outputs, followups]: [usize; 2], is_disputed| {
        let [sources, source_outputs, followups] = [1, outputs, followups].map(|count| vec![Value::Null; count]);
        let mut group = Group { sources, source_outputs, followups, verdict: Some(verdict), ..Group::default() };
        group.notes_mut().source_is_disputed = is_disputed;
        group.fails_on_a_source()
    };
    let violated = || Verdict::Violated { cause: None };
    assert!(fails(violated(), [0, 1], false) && fails(violated(), [1, 0], false) && fails(violated(), [1, 1], true));
    assert!(!fails(violated(), [1, 1], false) && !fails(Verdict::Held, [0, 0], true));
}

#[test]
fn samples_are_judged_and_one_that_fails_fails_its_group() {
    let relation = "[relations.a]\nsamples = 20\nfollowup = 'x + 20'\nexpect = 'same_mean(fy, fx)'";
    let mut calls = 0;
    let (tally, _) = over_digits("deterministic = false", relation, |x| {
        calls += 1;
        if x == 3 && calls > 20 { Failure::crash("late", "").into() } else { int(calls % 3 + 100 * i64::from(x == 25)) }
    });
    assert_eq!((tally.groups().held, kinds(&tally)), (8, vec![("crash", 1), ("violation", 1)]));
}
