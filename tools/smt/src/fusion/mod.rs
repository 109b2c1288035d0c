//! Semantic fusion (Winterer, Zhang and Su, PLDI 2020): two seeds with one answer become one formula with that answer.
//!
//! A variable x of the first and y of the second get a new variable z = f(x, y), and some of their uses become
//! inversions, which compute them from z.
//!
//! - **Sat** seeds are conjoined. Their names are kept apart, so their models can be joined, and z set to f(x, y). Each
//!   inversion, with its guard, then equals its variable. What the two could still disagree on is a value that the
//!   theories leave open, such as `(div 1 0)`, so two seeds that may both choose one are never paired.
//! - **Unsat** seeds are disjoined, and each inversion is asserted to equal its variable. A model would then satisfy one
//!   of the seeds, whatever f is.

mod functions;
mod half;

use std::fmt::Write;
use std::sync::Arc;

use morphgrid_engine::campaign::{Entry, Table};
use morphgrid_engine::draws::Draws;
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Problem;

use crate::language::{Formula, Sort, Status, Template, Theories, framed, spliced};
use crate::literals;
use crate::relation::{Made, Method, Origin};
use crate::seeds::{Oracle, Seed, Standing};
use functions::{CONSTANTS, Function, Guard};
pub(crate) use half::Half;
use half::{Renamed, Variable};

const PARTNERS_TRIED: usize = 16;

pub(crate) struct Fusion {
    functions: Vec<Function>,
    most_pairs: usize,
}

impl Fusion {
    pub(crate) fn read(options: &Table) -> Result<Self, Problem> {
        options.allow_only("smt.fusion", &["use", "about", "allow", "pairs", "functions"])?;
        let read_all = |entry: &Entry| match entry.list().unwrap_or(std::slice::from_ref(entry)) {
            [] => Err(entry.must_be("a list of at least one function")),
            items => Ok(items.iter().map(Function::read).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect()),
        };
        Ok(Self {
            functions: options.read("functions", read_all)?.unwrap_or_else(|| Function::ours(None).collect()),
            most_pairs: options.read("pairs", |entry| entry.integer(1, 100))?.unwrap_or(3) as usize,
        })
    }

    /// Those of `own` that one of `other` can be fused with. A Boolean is fused only where there is nothing else.
    fn fusable<'h>(&self, own: &'h Half, other: &Half) -> Vec<&'h Variable> {
        let can_fuse = |variable: &&Variable| {
            self.functions.iter().any(|function| function.suits(&variable.sort))
                && other.variables.iter().any(|it| it.sort == variable.sort)
        };
        let (booleans, others): (Vec<_>, Vec<_>) = own.variables.iter().filter(can_fuse).partition(|it| it.sort == Sort::Bool);
        if others.is_empty() { booleans } else { others }
    }

    /// Failing all others, the seed itself: both copies can take the same model, open values and all.
    fn partner(&self, origin: &Origin<'_>, draws: &mut Draws, oracle: &mut Oracle<'_>) -> Result<Arc<Seed>, Halt> {
        let (own, status) = (origin.seed.half(), origin.status);
        for corpus in std::iter::repeat_n(origin.corpus, PARTNERS_TRIED).flatten() {
            let Some(other) = corpus.draw_partner(origin.index, draws)? else { continue };
            let may_clash = status == Status::Sat && own.may_choose_open_values && other.half().may_choose_open_values;
            if other.declared.is_none_or(|declared| declared == status)
                && !may_clash
                && !self.fusable(own, other.half()).is_empty()
                && matches!(oracle.standing(other)?, Standing::Answered(answer) if answer == status)
            {
                return Ok(other.clone());
            }
        }
        Ok(origin.seed.clone())
    }
}

impl Method for Fusion {
    fn make(&self, origin: &Origin<'_>, draws: &mut Draws, oracle: &mut Oracle<'_>) -> Result<Result<Made, &'static str>, Halt> {
        let (seed, status) = (origin.seed, origin.status);
        if self.fusable(seed.half(), seed.half()).is_empty() {
            return Ok(Err("no variable to fuse"));
        }
        let partner = self.partner(origin, draws, oracle)?;
        let mut joint = Joint::new([seed, &partner], status);
        let (mut xs, mut ys) = (self.fusable(seed.half(), partner.half()), Vec::from_iter(&partner.half().variables));
        let wanted = 1 + draws.index(self.most_pairs);
        while joint.pairs < wanted && !xs.is_empty() {
            let x = xs.swap_remove(draws.index(xs.len()));
            let alike = Vec::from_iter((0..ys.len()).filter(|&at| ys[at].sort == x.sort));
            if !alike.is_empty() {
                let y = ys.swap_remove(alike[draws.index(alike.len())]);
                let functions = Vec::from_iter(self.functions.iter().filter(|function| function.suits(&x.sort)));
                let function = functions[draws.index(functions.len())];
                let guard = if status == Status::Sat { function.guard(oracle)? } else { Guard::None };
                joint.fuse([x, y], function, guard, draws);
            }
        }
        Ok(Ok(Made { text: joint.finish(), partner: Some(partner.clone()), undo: Box::new(unfused) }))
    }
}

/// The fused formula, as it is put together.
struct Joint<'a> {
    halves: [Renamed<'a>; 2],
    status: Status,
    theories: Theories,
    pairs: usize,
    declarations: String,
    constraints: String,
}

impl<'a> Joint<'a> {
    fn new([first, second]: [&'a Seed; 2], status: Status) -> Self {
        let halves = [(first, "_1"), (second, "_2")].map(|(seed, suffix)| Renamed {
            half: seed.half(),
            body: seed.formula.body(),
            suffix,
            replaced: Vec::new(),
            inversions: Vec::new(),
        });
        let theories = first.formula.theories | second.formula.theories;
        Self { halves, status, theories, pairs: 0, declarations: String::new(), constraints: String::new() }
    }

    fn fuse(&mut self, variables: [&Variable; 2], function: &Function, guard: Guard, draws: &mut Draws) {
        let sort = &variables[0].sort;
        let width = if let Sort::BitVec(width) = sort { *width } else { 1 };
        // No name of a half ends without its suffix.
        let (names, z) = ([0, 1].map(|side| self.halves[side].name_of(variables[side])), format!("z{}", self.pairs));
        let mut constants: [String; CONSTANTS.len()] = Default::default();
        let mut fill = |template: &Template| {
            let mut term = String::new();
            template.write(&mut term, |hole, out| match (hole, CONSTANTS.iter().position(|it| *it == hole)) {
                (_, Some(which)) => {
                    constants[which].is_empty().then(|| literals::not_zero(sort, draws, &mut constants[which]));
                    out.push_str(&constants[which]);
                }
                ("x" | "y", _) => out.push_str(&names[usize::from(hole == "y")]),
                ("z", _) => out.push_str(&z),
                ("width", _) => out.push_str(&width.to_string()),
                ("top", _) => out.push_str(&(width - 1).to_string()),
                _ => out.push_str(&(2 * width - 1).to_string()),
            });
            term
        };
        let (fused, inversions) = (fill(&function.fuse), function.inversions.each_ref().map(fill));

        let sort_of_z = if function.widens { &Sort::BitVec(2 * width) } else { sort };
        let _ = writeln!(self.declarations, "(declare-fun {z} () {sort_of_z})");
        // For sat seeds it is not needed, and the solver has more freedom without it.
        if self.status == Status::Unsat || draws.index(2) == 0 {
            let _ = writeln!(self.constraints, "(assert (= {z} {fused}))");
        }
        for (side, inversion) in inversions.into_iter().enumerate() {
            let (own, other, half) = (&names[side], &names[1 - side], &mut self.halves[side]);
            if self.status == Status::Unsat {
                let _ = writeln!(self.constraints, "(assert (= {own} {inversion}))");
            }
            half.replaced.extend(some_of(&variables[side].uses, draws).map(|at| (at, half.inversions.len())));
            half.inversions.push(match guard {
                Guard::None => inversion,
                Guard::OtherIsZero => {
                    format!("(ite (= {other} {}) {own} {inversion})", if *sort == Sort::Real { "0.0" } else { "0" })
                }
                Guard::Equal => format!("(ite (= {inversion} {own}) {inversion} {own})"),
            });
        }
        (self.theories, self.pairs) = (self.theories | Theories::of_sort(sort) | function.needs, self.pairs + 1);
    }

    fn finish(mut self) -> String {
        self.halves.iter_mut().for_each(|half| half.replaced.sort_unstable());
        let mut body = String::with_capacity(self.halves.iter().map(|half| half.body.len() * 3 / 2 + 256).sum());
        self.halves.iter().for_each(|it| it.write(&it.half.declarations, &mut body));
        body.push_str(&self.declarations);
        self.halves.iter().for_each(|it| it.write(&it.half.definitions, &mut body));
        let mut write_each = |half: &Renamed<'_>, [start, before, after, end]: [&str; 4]| {
            body.push_str(start);
            for assertion in &half.half.assertions {
                body.push_str(before);
                half.write(assertion, &mut body);
                body.push_str(after);
            }
            body.push_str(end);
        };
        for (half, (start, end)) in self.halves.iter().zip([("(assert (or", ""), ("", "))\n")]) {
            match (self.status, half.half.assertions.len()) {
                (Status::Sat, _) => write_each(half, ["", "(assert ", ")\n", ""]),
                (Status::Unsat, 1) => write_each(half, [start, " ", "", end]),
                (Status::Unsat, _) => write_each(half, [&format!("{start} (and"), " ", "", &format!("){end}")]),
            }
        }
        framed(self.theories.logic(), Some(self.status), &(body + &self.constraints))
    }
}

/// At least one. Often only a few, as a formula that is full of inversions mostly runs out of time.
fn some_of<'u>(uses: &'u [usize], draws: &'u mut Draws) -> impl Iterator<Item = usize> + 'u {
    let (certain, expected) = (draws.index(uses.len()), [1, 4, 16, usize::MAX][draws.index(4)].min(uses.len().div_ceil(2)));
    uses.iter().enumerate().filter(move |(at, _)| *at == certain || draws.index(uses.len()) < expected).map(|(_, it)| *it)
}

/// Puts each variable back for the inversion that it is asserted to equal, and drops the assertions about z.
fn unfused(formula: &Formula) -> Option<String> {
    let is_z = |word: &str| word.strip_prefix('z').is_some_and(|number| number.parse::<u32>().is_ok());
    let (mut edits, mut inversions) = (Vec::new(), Vec::new());
    for (command, term) in formula.assertions() {
        let Some([_, variable, value]) = formula.node(term).exactly::<3>().filter(|[head, ..]| head.text() == "=") else { continue };
        if variable.symbol().is_some() && command.text().split(['(', ')', ' ']).any(is_z) {
            edits.push((command.span(), ""));
            inversions.extend((!is_z(variable.text()) && value.head().is_some()).then(|| (value.text(), variable.text())));
        }
    }
    for node in formula.terms.iter().map(|term| formula.node(term)) {
        edits.extend(inversions.iter().find(|(inversion, _)| *inversion == node.text()).map(|(_, name)| (node.span(), *name)));
    }
    edits.sort_by_key(|(span, _)| span.start);
    (!edits.is_empty()).then(|| spliced(formula.body(), edits))
}
