//! Which groups kill a mutant.

use std::cell::RefCell;
use std::collections::HashSet;

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::corpus::Keepsakes;
use morphgrid_engine::finding::{Failure, TIMEOUT};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::{Lab, Slice};
use morphgrid_engine::mutant::{Change, Edit, Mutant};
use morphgrid_engine::tally::Executions;
use morphgrid_engine::target::{Answer, Pace, Reply, Target};
use morphgrid_engine::task::{Compare, Trial};
use morphgrid_engine::trial::{Baseline, Tried};
use morphgrid_engine::value::Value;

use crate::support::{Guarded, bare, try_lab};

/// On the original, which squares, `even` holds for all of 0 to 9 and `small` for all but the last.
const RELATIONS: &str = "[relations.even]\nfollowup = '-x'\nexpect = 'fy == fx'
    [relations.small]\nwhen = 'fx >= 0'\nexpect = 'fx < 81'";

const AT_LOAD: u32 = 99;

/// A call hits the probe that is the size of its input.
struct Traced<F>(F);

impl<F: FnMut(i64) -> Answer + Send> Target for Traced<F> {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        pace.one_by_one(inputs, |input| {
            let x = input.as_i64().unwrap();
            Ok(Reply { reach: Some([x.unsigned_abs() as u32].into()), ..self.0(x).into() })
        })
    }

    fn take_probes(&mut self) -> Bitmap {
        [AT_LOAD].into_iter().collect()
    }
}

fn int(int: i64) -> Answer {
    Answer::Output(Value::Int(int))
}

fn trial(position: u64, probe: Option<u32>) -> Trial {
    let blank = Mutant::new("m".into(), "", Change::Recipe(String::new()), String::new(), Default::default());
    Trial { position, mutant: Mutant { probe, ..blank }, relations: vec![0, 1], compare: Compare::No }
}

/// The indices 10 to 19, which take the cases 0 to 9.
struct Band(Lab, Baseline);

impl Band {
    fn new(mode: &str) -> Self {
        Self::with("", mode, RELATIONS, &mut bare())
    }

    fn with(sources: &str, mode: &str, relations: &str, host: &mut dyn Host) -> Self {
        let sources = format!("[sources]\nfile = 'n.json'\ncount = 20\n{sources}");
        let rest = format!("{sources}\n[mutants]\nof = ['m.py']\n{mode}\n{relations}");
        let lab = try_lab(&rest, &[("n.json", b"[0,1,2,3,4,5,6,7,8,9]")], &[]).unwrap();
        let slice = Slice { relations: 0..2, indices: 10..20, round: None };
        let baseline = Baseline::new(&lab, slice, &mut Traced(|x| int(x * x)), host, &mut Executions::default());
        Self(lab, baseline.unwrap())
    }

    /// With whether the mutant had to start, and the number of its calls.
    fn try_mutant(&self, probe: Option<u32>, mutant: impl FnMut(i64) -> Answer + Send) -> (Tried, bool, u64) {
        let (Self(lab, baseline), trial, mut calls) = (self, trial(0, probe), Executions::default());
        let tried = baseline.try_mutant(lab, &trial, &mut Traced(mutant), &mut bare(), &mut calls).unwrap();
        (tried, baseline.concerns(&trial), calls.run)
    }
}

fn try_mutant(mode: &str, probe: Option<u32>, mutant: impl FnMut(i64) -> Answer + Send) -> (Tried, bool, u64) {
    Band::new(mode).try_mutant(probe, mutant)
}

/// Each killing relation, with its first case and its kind.
fn kills(tried: &Tried) -> Vec<(u64, u64, &str)> {
    tried.tally.kills.iter().map(|(&relation, kill)| (relation, kill.index - 10, kill.kind.as_str())).collect()
}

#[test]
fn each_mode_stops_where_it_says() {
    let [matrix, pairs, quick] =
        ["matrix = true", "", "quick = true"].map(|mode| try_mutant(mode, None, |x| int(x * x * x)));
    assert_eq!(kills(&matrix.0), [(0, 1, "violation"), (1, 5, "violation")]);
    let of_small = matrix.0.kills.iter().filter(|(_, relation)| *relation == 1).map(|(index, _)| *index);
    assert_eq!(Vec::from_iter(of_small), [15, 16, 17, 18], "the last did not hold on the original");
    assert_eq!((matrix.0.kills.len(), matrix.0.tally.kills[&0].groups), (13, 9));
    assert_eq!((kills(&pairs.0), pairs.0.kills.len()), (kills(&matrix.0), 0));
    assert_eq!(kills(&quick.0), [(0, 1, "violation")]);
    assert!(quick.2 < pairs.2 && pairs.2 < matrix.2, "{:?}", [quick.2, pairs.2, matrix.2]);
}

#[test]
fn only_the_groups_that_reach_a_mutant_run_on_it() {
    let (tried, starts, calls) = try_mutant("", Some(4), |x| int(x * x));
    assert_eq!((tried.tally.reached, tried.tally.is_quiet(), starts, calls), (true, true, true, 2));
    let (tried, starts, calls) = try_mutant("", Some(77), |_| int(-1));
    assert_eq!((tried.tally.reached, tried.tally.is_quiet(), starts, calls), (false, true, false, 0));
    assert_eq!(kills(&try_mutant("", Some(AT_LOAD), |x| int(x * x * x)).0).len(), 2);
}

#[test]
fn a_skip_is_no_kill_and_the_first_changed_output_is_noted() {
    let (tried, ..) = try_mutant("matrix = true", None, |x| int(if x.abs() > 2 { -x * x } else { x * x }));
    assert_eq!((kills(&tried), tried.tally.skipped[&1]), (vec![], 6));
    let it = tried.tally.unnoticed.unwrap();
    assert_eq!((it.index, it.relation, [&*it.input, &it.original, &it.mutant]), (13, 0, ["3", "9", "-9"]));
    let (tried, ..) = try_mutant("", None, |_| Answer::Rejected("never".into()));
    assert_eq!((tried.tally.skipped.len(), &*tried.tally.unnoticed.unwrap().mutant), (0, "never"));
}

#[test]
fn a_flaky_mutant_is_not_killed_unless_it_fails_both_times() {
    let mut calls = 0;
    let (tried, ..) = try_mutant("", None, |_| {
        calls += 1;
        int(100 + calls)
    });
    assert_eq!(kills(&tried), []);
    let (tried, ..) = try_mutant("", None, |_| {
        calls += 1;
        Failure::crash(&calls.to_string(), "").into()
    });
    assert_eq!(kills(&tried), [(0, 0, "crash"), (1, 0, "crash")]);
}

#[test]
fn one_timeout_is_waited_out_for_each_relation_and_the_groups_behind_it_are_still_tried() {
    let mut timeouts = 0;
    let (tried, ..) = try_mutant("", None, |x| {
        timeouts += u32::from(x < 0);
        if x < 0 { Failure::new(TIMEOUT, None, "").into() } else { int(x * x) }
    });
    assert_eq!((kills(&tried), timeouts), (vec![(0, 1, "timeout")], 2), "the second confirms the first");
    let band = Band::with("", "", &format!("{RELATIONS}\nfollowup = 'x + 20'"), &mut bare());
    let (tried, ..) = band.try_mutant(None, |x| match x {
        -1 => Failure::new(TIMEOUT, None, "").into(),
        22 => Failure::crash("", "").into(),
        _ => int(x * x),
    });
    assert_eq!(kills(&tried), [(0, 1, "timeout"), (1, 2, "crash")]);
}

#[test]
fn an_index_that_has_killed_comes_first_for_the_next_mutant_unless_the_first_killer_is_named_or_saved() {
    let wrong_from = |first| move |x: i64| int(if x >= first { 100 } else { x * x });
    for (sources, mode, killer) in [("", "", 7), ("", "quick = true", 2), ("save = 'hard'", "", 2)] {
        let mut band = Band::with(sources, mode, RELATIONS, &mut bare());
        assert!(band.1.is_of(&(0..2), &(10..20)) && !band.1.is_of(&(0..2), &(10..19)));
        let (first, ..) = band.try_mutant(None, wrong_from(7));
        band.1.learn_from(&first.tally);
        let (second, _, calls) = band.try_mutant(None, wrong_from(2));
        assert_eq!(kills(&second)[0], (0, killer, "violation"));
        assert!(killer == 2 || calls == 4, "{calls} calls, where two kill and two confirm that");
        let mut kept = Keepsakes::default();
        band.1.keep_killers(0, &second.tally, &mut kept);
        assert_ne!(kept, Keepsakes::default());
    }
}

#[test]
fn a_changed_output_is_shown_though_its_group_is_skipped() {
    let (tried, ..) = try_mutant("", Some(3), |x| if x < 0 { Answer::Rejected("no".into()) } else { int(5) });
    assert_eq!(tried.tally.unnoticed.unwrap().mutant, "5");
}

#[test]
fn an_expression_that_ran_away_on_one_variant_is_still_tried_on_the_others() {
    // It refuses an evaluation that it has seen, as if each had brought a process down.
    let seen = RefCell::new(HashSet::new());
    let mut host = Guarded(|evaluation| seen.borrow_mut().insert(evaluation));
    let Band(lab, baseline) = Band::with("", "", &format!("{RELATIONS}\nlet.shown = 'repr(fx)'"), &mut host);
    let is_killed = [0, 1, 1].map(|position| {
        let (mutant, calls) = (&mut Traced(|x| int(x * x)), &mut Executions::default());
        !kills(&baseline.try_mutant(&lab, &trial(position, None), mutant, &mut host, calls).unwrap()).is_empty()
    });
    assert_eq!(is_killed, [false, false, true]);
}

#[test]
fn an_edit_replaces_its_bytes() {
    let change = Change::Edit(Edit { path: String::new(), line: 1, start: 2, end: 3, replacement: "**".into() });
    assert_eq!(Vec::from_iter(change.edits().iter().map(|edit| edit.apply(b"a + b"))), [b"a ** b"]);
}
