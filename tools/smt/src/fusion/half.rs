//! A seed made ready to be one half of a fused formula.

use std::ops::Range;

use crate::language::{Form, Formula, Role, Sort};

pub(crate) struct Half {
    /// The script's own names, in the order of the text.
    names: Vec<Name>,
    pub(super) variables: Vec<Variable>,
    pub(super) declarations: Range<usize>,
    pub(super) definitions: Range<usize>,
    pub(super) assertions: Vec<Range<usize>>,
    pub(super) may_choose_open_values: bool,
}

struct Name {
    /// Without the closing bar, if it is quoted.
    stem: Range<usize>,
    is_quoted: bool,
}

/// A declared constant that is used.
pub(super) struct Variable {
    pub sort: Sort,
    /// Positions among the names. None is in a pattern, or means a bound variable of the same name.
    pub uses: Vec<usize>,
}

impl Half {
    pub(crate) fn of(formula: &Formula) -> Self {
        let names = formula.symbols.iter().map(|&id| {
            let (span, is_quoted) = (formula.tree.at(id).span(), formula.tree.at(id).text().starts_with('|'));
            Name { stem: span.start..span.end - usize::from(is_quoted), is_quoted }
        });
        let mut variables =
            Vec::from_iter(formula.constants.iter().map(|it| Variable { sort: it.sort.clone(), uses: Vec::new() }));
        for (term, _) in formula.used_terms() {
            if let (Form::Constant(which), Ok(position)) = (term.form, formula.symbols.binary_search(&term.node)) {
                variables[which as usize].uses.push(position);
            }
        }
        variables.retain(|variable| !variable.uses.is_empty());
        let start_of = |role| {
            let first = formula.commands.iter().find(|command| command.role >= role);
            first.map_or(formula.body().len(), |command| formula.tree.at(command.node).span().start)
        };
        Self {
            names: names.collect(),
            variables,
            declarations: 0..start_of(Role::Definition),
            definitions: start_of(Role::Definition)..start_of(Role::Assertion),
            assertions: formula.assertions().map(|(_, term)| formula.node(term).span()).collect(),
            may_choose_open_values: formula.may_choose_open_values(),
        }
    }
}

/// Writes parts of a half with `suffix` after each of its names, bound ones too. The halves then share no name, and no
/// binder can capture a variable that is brought in from the other.
pub(super) struct Renamed<'a> {
    pub half: &'a Half,
    pub body: &'a str,
    pub suffix: &'static str,
    /// Sorted: positions among the names, and which of the inversions to write there.
    pub replaced: Vec<(usize, usize)>,
    pub inversions: Vec<String>,
}

impl Renamed<'_> {
    pub(super) fn name_of(&self, variable: &Variable) -> String {
        let Name { stem, is_quoted } = &self.half.names[variable.uses[0]];
        [&self.body[stem.clone()], self.suffix, if *is_quoted { "|" } else { "" }].concat()
    }

    pub(super) fn write(&self, span: &Range<usize>, out: &mut String) {
        let (names, mut copied) = (&self.half.names, span.start);
        let first = names.partition_point(|name| name.stem.start < span.start);
        let mut replaced = self.replaced[self.replaced.partition_point(|(at, _)| *at < first)..].iter().peekable();
        for (position, name) in (first..).zip(&names[first..]).take_while(|(_, name)| name.stem.start < span.end) {
            match replaced.next_if(|(at, _)| *at == position) {
                Some(&(_, which)) => {
                    out.extend([&self.body[copied..name.stem.start], &self.inversions[which]]);
                    copied = name.stem.end + usize::from(name.is_quoted);
                }
                None => {
                    out.extend([&self.body[copied..name.stem.end], self.suffix]);
                    copied = name.stem.end;
                }
            }
        }
        out.push_str(&self.body[copied..span.end]);
    }
}
