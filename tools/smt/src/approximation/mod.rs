//! Skeletal approximation (Yao et al., ESEC/FSE 2021): the Boolean skeleton stays, and some atoms change.
//!
//! A sat seed stays sat if it gets weaker, and an unsat one unsat if it gets stronger. An atom under an even number of
//! negations moves the formula its own way, and under an odd number the other way. Quantifiers and definitions are
//! monotone, so that holds below them too. An atom that counts both ways, as below `xor`, is left alone.

pub(crate) mod rules;
mod snippets;

use std::ops::Range;

use morphgrid_engine::campaign::Table;
use morphgrid_engine::draws::Draws;
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Problem;

use crate::language::{Form, Formula, Polarity, Sort, Status, Term, Theories, framed, spliced};
use crate::literals;
use crate::relation::{Made, Method, Origin};
use crate::seeds::Oracle;
use snippets::{Leaf, Snippets};

/// A longer term is not copied into a snippet.
const LONGEST_LEAF: usize = 200;

pub(crate) struct Approximation {
    most_changes: usize,
}

/// Where a seed can be changed, and with what.
pub(crate) struct Skeleton {
    /// Positions among its terms.
    atoms: Vec<usize>,
    /// Positions among its constants, of those whose names no binder takes.
    constants: Vec<usize>,
}

impl Skeleton {
    pub(crate) fn of(formula: &Formula) -> Self {
        let is_an_atom = |term: &Term| match term.form {
            Form::Operator(name) => !["and", "or", "not", "=>", "ite"].contains(&name),
            Form::Wrapper | Form::Match | Form::Variable(Some(_)) => false,
            _ => true,
        };
        let atoms =
            (0..formula.terms.len()).filter(|&at| formula.polarities[at].is_pure() && is_an_atom(&formula.terms[at]));
        let bound = formula.bound_names();
        let is_free =
            |at: &usize| formula.tree.at(formula.constants[*at].node).symbol().is_some_and(|it| !bound.contains(it));
        Self { atoms: atoms.collect(), constants: (0..formula.constants.len()).filter(is_free).collect() }
    }
}

struct Change {
    span: Range<usize>,
    polarity: Polarity,
    old: String,
    new: String,
}

impl Approximation {
    pub(crate) fn read(options: &Table) -> Result<Self, Problem> {
        options.allow_only("smt.approximation", &["use", "about", "allow", "changes"])?;
        Ok(Self { most_changes: options.read("changes", |entry| entry.integer(1, 1_000))?.unwrap_or(5) as usize })
    }
}

impl Method for Approximation {
    fn make(
        &self,
        origin: &Origin<'_>,
        draws: &mut Draws,
        _: &mut Oracle<'_>,
    ) -> Result<Result<Made, &'static str>, Halt> {
        let (formula, Skeleton { atoms, constants }) = (&origin.seed.formula, origin.seed.skeleton());
        if atoms.is_empty() {
            return Ok(Err("no atom to change"));
        }
        let constants = constants.iter().map(|&at| &formula.constants[at]);
        let constants: Vec<Leaf<'_>> = constants.map(|it| (formula.tree.at(it.node).text(), &it.sort)).collect();
        let (mut theories, mut changes) = (formula.theories, Vec::new());
        for _ in 0..1 + draws.index(self.most_changes.min(atoms.len())) {
            let at = atoms[draws.index(atoms.len())];
            let (atom, polarity) = (&formula.terms[at], formula.polarities[at]);
            let near = formula.arguments(atom).map(|it| (formula.node(it).text(), &it.sort));
            let near = near.filter(|(text, sort)| text.len() <= LONGEST_LEAF || !literals::exist_for(sort)).collect();
            let mut snippets = Snippets { near, constants: &constants, theories: &mut theories, draws };
            let new = changed(
                formula,
                atom,
                (origin.status == Status::Sat) == (polarity == Polarity::Positive),
                &mut snippets,
            );
            changes.push(Change {
                span: formula.node(atom).span(),
                polarity,
                old: formula.node(atom).text().into(),
                new,
            });
        }
        changes.sort_by_key(|change| change.span.start);
        let body = spliced(formula.body(), changes.iter().map(|change| (change.span.clone(), &change.new)));
        let text = framed(theories.logic(), Some(origin.status), &body);
        Ok(Ok(Made { text, partner: None, undo: Box::new(move |formula| restored(formula, &changes)) }))
    }
}

fn changed(formula: &Formula, atom: &Term, is_to_weaken: bool, snippets: &mut Snippets<'_>) -> String {
    let (mut out, arguments) = (String::new(), Vec::from_iter(formula.arguments(atom)));
    let choices = match (atom.form, &arguments[..]) {
        (Form::Operator(predicate), [a, b]) if a.sort == b.sort || b.sort == Sort::RegLan => {
            rules::changes(predicate, &a.sort, is_to_weaken)
        }
        _ => Vec::new(),
    };
    if choices.is_empty() || snippets.draws.index(3) == 0 {
        // Whatever the snippet is, p implies (or p snippet), and (and p snippet) implies p.
        out.extend([if is_to_weaken { "(or " } else { "(and " }, formula.node(atom).text(), " "]);
        snippets.formula(2, &mut out);
        return out + ")";
    }
    let (sort, mut any) = (&arguments[0].sort, String::new());
    if literals::exist_for(sort) {
        *snippets.theories = *snippets.theories | Theories::of_sort(sort);
    }
    choices[snippets.draws.index(choices.len())].write(&mut out, |hole, out| match hole {
        "a" | "b" => out.push_str(formula.node(arguments[usize::from(hole == "b")]).text()),
        "t" => {
            any.is_empty().then(|| snippets.term(sort, 1, &mut any));
            out.push_str(&any);
        }
        "p" => literals::positive(sort, snippets.draws, out),
        _ => snippets.term(&Sort::RegLan, 1, out),
    });
    out
}

/// Puts the seed's atoms back wherever a changed one still stands with the same polarity.
fn restored(formula: &Formula, changes: &[Change]) -> Option<String> {
    let edits = formula.used_terms().filter_map(|(term, polarity)| {
        let node = formula.node(term);
        changes.iter().find(|it| it.polarity == polarity && it.new == node.text()).map(|it| (node.span(), &it.old))
    });
    let mut edits = Vec::from_iter(edits);
    edits.sort_by_key(|(span, _)| span.start);
    (!edits.is_empty()).then(|| spliced(formula.body(), edits))
}
