//! What the languages share in walking a syntax tree and proposing changes to it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

use crate::language::{Home, Proposal, Reading, Setting};
use crate::operators;
use crate::schemata::{Form, Site};

/// Each level of a tree takes a frame of the stack.
const DEEPEST: usize = 4_000;

/// How a language names the place of a change, for a mutant's id.
pub(crate) struct Grammar {
    /// A statement or clause, by its kind.
    pub is_clause: fn(&str) -> bool,
    /// What is no part of a clause's own line, such as its blocks and comments.
    pub is_nested: fn(&str) -> bool,
    pub name_of: for<'t> fn(Node<'t>) -> Option<Node<'t>>,
}

pub(crate) fn parse(language: impl Into<tree_sitter::Language>, source: &[u8]) -> Tree {
    let mut parser = Parser::new();
    parser.set_language(&language.into()).expect("the grammar suits this tree-sitter");
    parser.parse(source, None).expect("nothing cancels the parser")
}

pub(crate) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

/// In document order, leaving out whole subtrees that are not `wanted`.
pub(crate) fn descendants<'t>(root: Node<'t>, wanted: impl Fn(Node<'t>) -> bool) -> impl Iterator<Item = Node<'t>> {
    let mut stack = vec![root];
    std::iter::from_fn(move || {
        let node = stack.pop()?;
        let children: Vec<_> = node.children(&mut node.walk()).filter(|&child| wanted(child)).collect();
        stack.extend(children.into_iter().rev());
        Some(node)
    })
}

pub(crate) fn holds(node: Node<'_>, kinds: &[&str]) -> bool {
    descendants(node, |_| true).any(|part| kinds.contains(&part.kind()))
}

pub(crate) fn line(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

pub(crate) fn text<'s>(node: Node<'_>, source: &'s [u8]) -> Cow<'s, str> {
    String::from_utf8_lossy(&source[node.byte_range()])
}

/// A file that is being read.
pub(crate) struct Reader<'t> {
    pub source: &'t [u8],
    pub reading: Reading,
    pub setting: Setting,
    /// The node that is being visited, after those around it.
    pub trail: Vec<Node<'t>>,
    grammar: &'static Grammar,
    /// By the ids of their nodes. A table of constants is one statement, with changes for each of them.
    clauses: HashMap<usize, Clause>,
}

/// The tokens of a statement or clause.
struct Clause {
    starts: Vec<usize>,
    spelling: blake3::Hasher,
}

impl Clause {
    fn of(node: Node<'_>, source: &[u8], is_nested: fn(&str) -> bool) -> Self {
        let own = descendants(node, |part| !is_nested(part.kind()));
        let tokens: Vec<_> = own.filter(|part| part.child_count() == 0).collect();
        let spelled = Vec::from_iter(tokens.iter().map(|&token| text(token, source))).join(" ");
        let mut spelling = blake3::Hasher::new();
        spelling.update(format!("({spelled:?}, ").as_bytes());
        Self { starts: tokens.iter().map(Node::start_byte).collect(), spelling }
    }

    /// Mutants' ids are made from this, so what is hashed must stay as it is.
    fn identity(&self, changed: Node<'_>, action: &str) -> blake3::Hash {
        let position = self.starts.partition_point(|&start| start < changed.start_byte());
        self.spelling.clone().update(format!("{position}) {action}").as_bytes()).finalize()
    }
}

impl<'t> Reader<'t> {
    pub(crate) fn new(source: &'t [u8], grammar: &'static Grammar) -> Self {
        let (reading, setting, trail, clauses) = Default::default();
        Self { source, grammar, reading, setting, trail, clauses }
    }

    pub(crate) fn text(&self, node: Node<'_>) -> Cow<'t, str> {
        text(node, self.source)
    }

    /// Whatever `look` does to the setting ends with it.
    pub(crate) fn enter(&mut self, node: Node<'t>, look: impl FnOnce(&mut Self)) {
        if self.trail.len() == DEEPEST {
            return self.leave_out("it is nested too deeply", node);
        }
        let outer = self.setting;
        self.trail.push(node);
        look(self);
        self.trail.pop();
        self.setting = outer;
    }

    /// The node `levels` above the one that is being visited.
    pub(crate) fn above(&self, levels: usize) -> Option<Node<'t>> {
        self.trail.iter().rev().nth(levels).copied()
    }

    pub(crate) fn is_in(&self, kinds: &[&str]) -> bool {
        self.above(1).is_some_and(|parent| kinds.contains(&parent.kind()))
    }

    pub(crate) fn leave_out(&mut self, reason: &'static str, node: Node<'_>) {
        self.reading.left_out.push((reason, line(node)));
    }

    /// Nothing is woven into code that is built apart.
    pub(crate) fn add_site(&mut self, form: &'static Form, bytes: Range<usize>, line: u32) -> Option<usize> {
        let depth = self.trail.iter().filter(|outer| outer.kind() == "mod_item").count();
        let sites = Some(&mut self.reading.sites).filter(|_| !matches!(self.setting.home, Home::Apart(_)))?;
        sites.push(Site { form, bytes, line, depth });
        Some(sites.len() - 1)
    }

    pub(crate) fn mark(&mut self, form: &'static Form, node: Node<'_>) {
        self.add_site(form, node.byte_range(), line(node));
    }

    /// Makes `node` the site at which the changes within it are switched on.
    pub(crate) fn settle(&mut self, form: &'static Form, node: Node<'_>) {
        if let Some(site) = self.add_site(form, node.byte_range(), line(node)) {
            self.setting.home = Home::Site(site);
        }
    }

    pub(crate) fn replace(&mut self, operator: &'static str, node: Node<'_>, replacement: &str) {
        self.propose(operator, node, node.byte_range(), replacement, replacement);
    }

    /// Keeps the new text from joining its neighbours in one token, as in `a--b`, `a/*p` or `returnx`.
    pub(crate) fn replace_apart(&mut self, operator: &'static str, node: Node<'_>, bytes: Range<usize>, new: &str) {
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        let space = |a: Option<&u8>, b: Option<&u8>| match a.zip(b) {
            Some((&a, &b)) if (is_word(a) && is_word(b)) || [a, b].iter().all(|it| b"+-*/&|<>=!".contains(it)) => " ",
            _ => "",
        };
        let (before, after) = (self.source[..bytes.start].last(), self.source.get(bytes.end));
        let left = space(before, new.as_bytes().first().or(after));
        self.propose(operator, node, bytes, new, &[left, new, space(new.as_bytes().last(), after)].concat());
    }

    /// The swaps of an infix operator in C, C++ or Rust.
    pub(crate) fn swap(&mut self, sign: Node<'_>, is_allowed: impl Fn(&str) -> bool) {
        let (operator, swaps) = operators::swaps(&self.text(sign));
        for swap in swaps.iter().filter(|swap| is_allowed(swap)) {
            self.replace_apart(operator, sign, sign.byte_range(), swap);
        }
    }

    /// `node` must be the one that is being visited, or lie within it.
    pub(crate) fn propose(
        &mut self,
        operator: &'static str,
        node: Node<'_>,
        bytes: Range<usize>,
        action: &str,
        replacement: &str,
    ) {
        let Grammar { is_clause, is_nested, name_of } = *self.grammar;
        let clause = self.trail.iter().rev().copied().find(|outer| is_clause(outer.kind())).unwrap_or(node);
        let clause = self.clauses.entry(clause.id()).or_insert_with(|| Clause::of(clause, self.source, is_nested));
        let identity = clause.identity(node, action);
        let names = self.trail.iter().filter_map(|&outer| Some(self.text(name_of(outer)?).replace("::", ".")));
        let scope = names.collect::<Vec<_>>().join(".").replace(char::is_whitespace, "");
        self.reading.proposals.push(Proposal {
            operator,
            scope: if scope.is_empty() { "module".into() } else { scope },
            identity,
            line: line(node),
            bytes,
            replacement: replacement.into(),
            setting: self.setting,
        });
    }
}
