//! The fused formula, as it is put together.

use std::fmt::Write;

use morphgrid_engine::draws::Draws;

use super::functions::{CONSTANTS, Function, Guard};
use super::half::{Renamed, Variable};
use crate::language::{Formula, Sort, Status, Template, Theories, framed, spliced};
use crate::literals;
use crate::seeds::Seed;

/// What is asserted of one z.
#[derive(Clone, Copy)]
pub(super) struct Tie {
    /// z = f(x, y).
    definition: bool,
    /// That each inversion equals its variable.
    pub inversions: bool,
}

impl Tie {
    /// A solver that is told what the inversions equal may just put the variables back, so mostly it has to find out.
    /// Not for a nonlinear function, where it would only run out of time. Nor does a sat formula define such a z, which
    /// makes it several times as slow, and is not needed for its answer.
    pub(super) fn draw(status: Status, function: &Function, draws: &mut Draws) -> Self {
        let is_nonlinear = function.needs.holds(Theories::NONLINEAR);
        match (status, draws.index(6)) {
            (Status::Sat, choice) => Self { definition: choice < 3 && !is_nonlinear, inversions: false },
            (Status::Unsat, _) if is_nonlinear => Self { definition: true, inversions: true },
            (Status::Unsat, choice) => Self { definition: choice < 5, inversions: choice > 3 },
        }
    }
}

/// An inversion equals its variable in any model of this premise.
pub(super) struct Link {
    premise: String,
    inversion: String,
    variable: String,
}

pub(super) struct Joint<'a> {
    halves: [Renamed<'a>; 2],
    status: Status,
    theories: Theories,
    pub pairs: usize,
    links: Vec<Link>,
    declarations: String,
    constraints: String,
}

impl<'a> Joint<'a> {
    pub(super) fn new([first, second]: [&'a Seed; 2], status: Status) -> Self {
        let halves = [(first, "_1"), (second, "_2")].map(|(seed, suffix)| Renamed {
            half: seed.half(),
            body: seed.formula.body(),
            suffix,
            replaced: Vec::new(),
            inversions: Vec::new(),
        });
        let theories = first.formula.theories | second.formula.theories;
        Self {
            halves,
            status,
            theories,
            pairs: 0,
            links: Vec::new(),
            declarations: String::new(),
            constraints: String::new(),
        }
    }

    pub(super) fn fuse(
        &mut self,
        variables: [&Variable; 2],
        function: &Function,
        guard: Guard,
        tie: Tie,
        draws: &mut Draws,
    ) {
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
        let definition = format!("(assert (= {z} {fused}))\n");
        self.constraints.push_str(if tie.definition { &definition } else { "" });
        for (side, inversion) in inversions.into_iter().enumerate() {
            let (own, other, half) = (&names[side], &names[1 - side], &mut self.halves[side]);
            let inversion = match guard {
                Guard::None => inversion,
                Guard::OtherIsZero => {
                    format!("(ite (= {other} {}) {own} {inversion})", if *sort == Sort::Real { "0.0" } else { "0" })
                }
                Guard::Equal => format!("(ite (= {inversion} {own}) {inversion} {own})"),
            };
            if self.status == Status::Unsat {
                let premise =
                    if tie.inversions { format!("(assert (= {own} {inversion}))\n") } else { definition.clone() };
                self.constraints.push_str(if tie.inversions { &premise } else { "" });
                self.links.push(Link { premise, inversion: inversion.clone(), variable: own.clone() });
            }
            half.replaced.extend(some_of(&variables[side].uses, draws).map(|at| (at, half.inversions.len())));
            half.inversions.push(inversion);
        }
        (self.theories, self.pairs) = (self.theories | Theories::of_sort(sort) | function.needs, self.pairs + 1);
    }

    pub(super) fn finish(mut self) -> (String, Vec<Link>) {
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
        (framed(self.theories.logic(), Some(self.status), &(body + &self.constraints)), self.links)
    }
}

/// At least one. Often only a few, as a formula that is full of inversions mostly runs out of time.
fn some_of<'u>(uses: &'u [usize], draws: &'u mut Draws) -> impl Iterator<Item = usize> + 'u {
    let (certain, expected) =
        (draws.index(uses.len()), [1, 4, 16, usize::MAX][draws.index(4)].min(uses.len().div_ceil(2)));
    uses.iter()
        .enumerate()
        .filter(move |(at, _)| *at == certain || draws.index(uses.len()) < expected)
        .map(|(_, it)| *it)
}

/// Puts each variable back for its inversion if the premise for that still stands, and drops the premises.
pub(super) fn unfused(formula: &Formula, links: &[Link]) -> Option<String> {
    let mut edits = Vec::new();
    for Link { premise, inversion, variable } in links {
        let Some((command, _)) = formula.assertions().find(|(it, _)| it.text() == premise.trim_end()) else { continue };
        let uses = formula.terms.iter().map(|term| formula.node(term)).filter(|node| node.text() == inversion);
        edits.extend(uses.map(|node| (node.span(), variable.as_str())).chain([(command.span(), "")]));
    }
    edits.sort_by_key(|(span, _)| span.start);
    (!edits.is_empty()).then(|| spliced(formula.body(), edits))
}
