//! The cuts that make a program shorter. Whether one leaves it valid is for the compilers to say.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::Node;

use crate::sites::{children, parse};

/// Sorted spans, each with what replaces it.
pub(super) struct Cut(pub Vec<(Range<usize>, &'static str)>);

impl Cut {
    fn removing(spans: impl IntoIterator<Item = Range<usize>>) -> Self {
        Self(spans.into_iter().map(|span| (span, "")).collect())
    }

    fn gain(&self) -> usize {
        self.0.iter().map(|(span, by)| span.len().saturating_sub(by.len())).sum()
    }
}

/// The largest first.
pub(super) fn of(text: &str) -> Vec<Cut> {
    let (tree, mut cuts, mut unused) = (parse(text), Vec::new(), Vec::new());
    let mut mentions = HashMap::<_, u32>::new();
    text.split(|it: char| !it.is_alphanumeric() && it != '_').for_each(|word| *mentions.entry(word).or_default() += 1);
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let parts = children(node);
        if matches!(node.kind(), "translation_unit" | "compound_statement" | "case_statement") {
            let items = parts.iter().copied().filter(|&part| Some(part) != node.child_by_field_name("value"));
            let (declarations, others): (Vec<_>, Vec<_>) = items.partition(|&item| declared_name(item).is_some());
            let is_unused = |name: &str, item: Node<'_>| {
                name != "main"
                    && mentions
                        .get(name)
                        .is_some_and(|&all| all as usize <= text[item.byte_range()].matches(name).count())
            };
            let declarations = declarations.into_iter().filter(|&item| {
                declared_name(item)
                    .is_some_and(|name| is_unused(&text[name.byte_range()], item) || is_a_prototype(item))
            });
            unused.extend(declarations.map(|item| (is_a_prototype(item), with_its_line(item.byte_range(), text))));
            runs(&Vec::from_iter(others.iter().map(|item| with_its_line(item.byte_range(), text))), &mut cuts);
        }
        simplifications(node, &parts, &mut cuts);
        pending.extend(parts);
    }
    unused.sort_by_key(|(_, span)| span.start);
    for are_prototypes in [false, true] {
        runs(
            &Vec::from_iter(unused.iter().filter(|(own, _)| *own == are_prototypes).map(|(_, span)| span.clone())),
            &mut cuts,
        );
    }
    cuts.retain(|cut| cut.gain() > 0);
    cuts.sort_by_key(|cut| Reverse(cut.gain()));
    cuts
}

/// Removals of all of `spans`, of their halves, and so on down to each.
fn runs(spans: &[Range<usize>], cuts: &mut Vec<Cut>) {
    let mut pending = vec![spans];
    while let Some(run) = pending.pop() {
        let mut apart = run.to_vec();
        // One that lies within another goes with it.
        apart.dedup_by(|later, earlier| later.start < earlier.end);
        cuts.push(Cut::removing(apart));
        if run.len() > 1 {
            pending.extend(<[_; 2]>::from(run.split_at(run.len() / 2)));
        }
    }
}

fn with_its_line(span: Range<usize>, text: &str) -> Range<usize> {
    let before = text[..span.start].trim_end_matches([' ', '\t']);
    let is_first_on_its_line = before.is_empty() || before.ends_with('\n');
    let rest = text[span.end..].strip_prefix(';').unwrap_or(&text[span.end..]);
    let end = text.len()
        - if is_first_on_its_line {
            rest.trim_start_matches([' ', '\t']).strip_prefix('\n').unwrap_or(rest).len()
        } else {
            rest.len()
        };
    (if is_first_on_its_line { before.len() } else { span.start })..end
}

fn declared_name(item: Node<'_>) -> Option<Node<'_>> {
    if !matches!(
        item.kind(),
        "declaration"
            | "function_definition"
            | "type_definition"
            | "struct_specifier"
            | "union_specifier"
            | "preproc_def"
    ) {
        return None;
    }
    let inner =
        |node: &Node<'_>| ["declarator", "name"].into_iter().find(|field| node.child_by_field_name(field).is_some());
    std::iter::successors(Some(item), |node| node.child_by_field_name(inner(node)?)).last().filter(|&name| name != item)
}

fn is_a_prototype(item: Node<'_>) -> bool {
    let mut declarators = std::iter::successors(Some(item), |node| node.child_by_field_name("declarator"));
    item.kind() == "declaration" && declarators.any(|it| it.kind() == "function_declarator")
}

/// Replaces a node by one of its parts, or by a constant.
fn simplifications(node: Node<'_>, parts: &[Node<'_>], cuts: &mut Vec<Cut>) {
    let (span, kind, field) = (node.byte_range(), node.kind(), |name| node.child_by_field_name(name));
    let kept = match kind {
        "if_statement" | "for_statement" | "while_statement" | "do_statement" => {
            let otherwise = field("alternative");
            cuts.extend(otherwise.map(|it| Cut::removing([it.byte_range()])));
            [field("consequence"), field("body"), otherwise.and_then(|it| it.named_child(0))]
                .into_iter()
                .flatten()
                .collect()
        }
        "labeled_statement" => Vec::from_iter(parts.last().copied()),
        "compound_statement"
            if parts.len() == 1 && node.parent().is_some_and(|it| it.kind() != "function_definition") =>
        {
            parts.into()
        }
        "call_expression" => field("arguments").map(children).unwrap_or_default(),
        "binary_expression"
        | "comma_expression"
        | "conditional_expression"
        | "assignment_expression"
        | "unary_expression" => parts.into(),
        "cast_expression" => Vec::from_iter(field("value")),
        "parenthesized_expression"
            if parts.first().is_some_and(|it| it.kind() == kind || it.named_child_count() == 0) =>
        {
            parts.into()
        }
        "initializer_list" => return cuts.push(Cut(vec![(span, "{0}")])),
        _ => return,
    };
    cuts.extend(kept.iter().map(|part| Cut::removing([span.start..part.start_byte(), part.end_byte()..span.end])));
    if kind.ends_with("_expression") && kind != "parenthesized_expression" {
        cuts.extend(["0", "1"].map(|constant| Cut(vec![(span.clone(), constant)])));
    }
}
