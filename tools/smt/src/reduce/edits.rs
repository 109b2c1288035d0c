//! The edits that make a formula shorter, each with what it does to the formula's models.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use crate::language::{Form, Formula, Polarity, Role, Sexp, Sort, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Same,
    /// Every model stays one.
    Weaker,
    Stronger,
    Other,
}

impl Effect {
    /// On the formula, if this is the effect on a term of it.
    fn under(self, polarity: Polarity) -> Self {
        match (self, polarity) {
            (Self::Same, _) | (_, Polarity::Positive) => self,
            (Self::Weaker, Polarity::Negative) => Self::Stronger,
            (Self::Stronger, Polarity::Negative) => Self::Weaker,
            _ => Self::Other,
        }
    }
}

pub(super) struct Edit {
    pub span: Range<usize>,
    by: By,
    pub effect: Effect,
}

enum By {
    Text(String),
    Part(Range<usize>),
}

impl Edit {
    fn removal(span: Range<usize>, effect: Effect) -> Self {
        Self { span, by: By::Text(String::new()), effect }
    }

    pub(super) fn replacement<'a>(&'a self, formula: &'a Formula) -> &'a str {
        match &self.by {
            By::Text(text) => text,
            By::Part(span) => &formula.body()[span.clone()],
        }
    }
}

/// By position, and at each the largest cut first.
pub(super) fn of(formula: &Formula) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut mentions = HashMap::<_, u32>::new();
    formula.symbols.iter().for_each(|&id| *mentions.entry(formula.tree.at(id).symbol()).or_default() += 1);
    let is_unused = |introduction: Sexp<'_>| mentions.get(&introduction.symbol()) == Some(&1);

    let lines = |role| formula.commands.iter().filter(move |it| it.role == role).map(|it| formula.tree.at(it.node));
    let with_line_end = |command: Sexp<'_>| command.span().start..command.span().end + 1;
    runs(&Vec::from_iter(lines(Role::Assertion).map(with_line_end)), usize::MAX, Effect::Weaker, &mut edits);
    // A recursive definition is an axiom, which may be what makes the formula unsat.
    let is_dead =
        |command: &Sexp<'_>| command.head() != Some("define-fun-rec") && command.item(1).is_some_and(is_unused);
    let dead =
        Vec::from_iter(lines(Role::Declaration).chain(lines(Role::Definition)).filter(is_dead).map(with_line_end));
    dead.chunk_by(|a, b| a.end == b.start).for_each(|run| runs(run, usize::MAX, Effect::Same, &mut edits));
    edits.extend(lines(Role::Definition).chain(lines(Role::Declaration)).filter_map(|command| {
        let is_intricate = command.head().is_some_and(|head| head.ends_with("-rec") || head.contains("datatype"));
        is_intricate.then(|| Edit::removal(with_line_end(command), Effect::Weaker))
    }));

    for (term, polarity) in formula.used_terms() {
        of_term(formula, term, polarity, &mut edits);
        if formula.node(term).head() == Some("let") {
            let bindings = Vec::from_iter(formula.node(term).item(1).into_iter().flat_map(Sexp::items));
            let dead = bindings.iter().filter(|binding| bindings.len() > 1 && binding.item(0).is_some_and(is_unused));
            edits.extend(dead.map(|binding| Edit::removal(binding.span(), Effect::Same)));
        }
    }
    edits.retain(|edit| edit.replacement(formula).len() < edit.span.len());
    edits.sort_by_key(|edit| (edit.span.start, Reverse(edit.span.len() - edit.replacement(formula).len())));
    edits
}

/// Removals of each of `spans`, which touch, and of runs of 2, 4, 8 and so on, up to `longest`.
fn runs(spans: &[Range<usize>], longest: usize, effect: Effect, edits: &mut Vec<Edit>) {
    let lengths = std::iter::successors(Some(1usize), |length| Some(length * 2));
    for length in lengths.take_while(|&length| length <= longest.min(spans.len())) {
        edits.extend(spans.chunks_exact(length).map(|run| Edit::removal(run[0].start..run[length - 1].end, effect)));
    }
}

fn of_term(formula: &Formula, term: &Term, polarity: Polarity, edits: &mut Vec<Edit>) {
    let (node, arguments) = (formula.node(term), Vec::from_iter(formula.arguments(term)));
    let mut replace = |by, effect: Effect| edits.push(Edit { span: node.span(), by, effect: effect.under(polarity) });
    let part = |part: &Term| By::Part(formula.node(part).span());
    let of_dropping = match term.form {
        Form::Operator("and") => Effect::Weaker,
        Form::Operator("or") => Effect::Stronger,
        _ => Effect::Other,
    };
    match &term.sort {
        Sort::Bool => {
            [("true", Effect::Weaker), ("false", Effect::Stronger)].into_iter().for_each(|(truth, effect)| {
                replace(By::Text(truth.into()), effect);
            })
        }
        sort => simplest(sort).into_iter().for_each(|text| replace(By::Text(text), Effect::Other)),
    }
    match (term.form, &arguments[..]) {
        (Form::Operator("not"), [inner]) if inner.form == Form::Operator("not") => {
            formula.arguments(inner).for_each(|innermost| replace(part(innermost), Effect::Same));
        }
        // Without its binder, a name that is still used either fails to check or means another thing.
        (Form::Wrapper, [body]) => {
            replace(part(body), if binds_nothing(formula, node, body) { Effect::Same } else { Effect::Other })
        }
        (Form::Operator("="), [choice, wanted]) if choice.form == Form::Operator("ite") => {
            let [condition, yes, no] = formula.arguments(choice).collect::<Vec<_>>()[..] else { return };
            let [yes, no, wanted] = [yes, no, *wanted].map(|it| formula.node(it).text());
            match (yes, no, wanted) {
                ("1", "0", "1") => replace(part(condition), Effect::Same),
                ("1", "0", "0") => replace(By::Text(format!("(not {})", formula.node(condition).text())), Effect::Same),
                _ => {}
            }
        }
        _ => arguments.iter().filter(|it| it.sort == term.sort).take(8).for_each(|it| replace(part(it), of_dropping)),
    }
    if arguments.len() > 2 && matches!(term.form, Form::Operator(_)) {
        let spans =
            Vec::from_iter(arguments.iter().map(|it| formula.node(it).span()).map(|span| span.start - 1..span.end));
        runs(&spans, spans.len() - 2, of_dropping.under(polarity), edits);
    }
}

fn binds_nothing(formula: &Formula, wrapper: Sexp<'_>, body: &Term) -> bool {
    let bindings = wrapper.item(1).filter(|_| wrapper.head() != Some("!")).into_iter().flat_map(Sexp::items);
    let (names, span) = (Vec::from_iter(bindings.filter_map(|it| it.item(0)?.symbol())), formula.node(body).span());
    let symbols =
        formula.symbols[formula.symbols.partition_point(|&id| formula.tree.at(id).span().start < span.start)..].iter();
    let inside = symbols.map(|&id| formula.tree.at(id)).take_while(|symbol| symbol.span().start < span.end);
    !inside.filter_map(Sexp::symbol).any(|name| names.contains(&name))
}

fn simplest(sort: &Sort) -> Option<String> {
    Some(match sort {
        Sort::Int => "0".into(),
        Sort::Real => "0.0".into(),
        Sort::String => "\"\"".into(),
        Sort::RegLan => "re.allchar".into(),
        Sort::BitVec(width) => format!("(_ bv0 {width})"),
        _ => return None,
    })
}
