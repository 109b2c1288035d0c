//! Makes each turn of a Python loop count as a step. The harness's `steps.py` has the two names.
//!
//! It changes the text and keeps its lines, which costs a mutant far less than changing its syntax tree would.

use std::ops::Range;

use morphgrid_engine::mutant::Edit;

use crate::syntax::{self, descendants};

const WHILE: [&str; 2] = [" __morphgrid_step__() and (", ")"];
/// The inner brackets are for `for x in a, b`.
const FOR: [&str; 2] = [" __morphgrid_steps__((", "))"];

/// A Python file, with the heads of its loops.
pub struct Paced {
    source: Vec<u8>,
    heads: Vec<(Range<usize>, [&'static str; 2])>,
}

impl Paced {
    pub fn new(source: Vec<u8>) -> Self {
        let tree = syntax::parse(tree_sitter_python::LANGUAGE, &source);
        let nodes = descendants(tree.root_node(), |_| !tree.root_node().has_error());
        let heads = nodes.filter_map(|node| match node.kind() {
            "while_statement" => Some((node.child_by_field_name("condition")?.byte_range(), WHILE)),
            "for_statement" | "for_in_clause" if node.child(0)?.kind() != "async" => {
                Some((node.child_by_field_name("right")?.byte_range(), FOR))
            }
            _ => None,
        });
        Self { heads: heads.collect(), source }
    }

    /// The text that counts its steps, with `edit` made.
    pub fn text(&self, edit: Option<&Edit>) -> Vec<u8> {
        let edited = edit.map_or(0..0, |edit| edit.start..edit.end);
        let is_within =
            |outer: &Range<usize>, inner: &Range<usize>| outer.start <= inner.start && inner.end <= outer.end;
        let kept = self.heads.iter().filter(|(head, _)| is_within(head, &edited) || !is_within(&edited, head));
        // At one offset, a head opens before the edit and closes after it.
        let mut changes: Vec<_> = kept
            .flat_map(|(head, [open, close])| [(head.start, 0, head.start, *open), (head.end, 2, head.end, *close)])
            .collect();
        changes.extend(edit.map(|edit| (edit.start, 1, edit.end, edit.replacement.as_str())));
        changes.sort_unstable();
        let (mut text, mut copied) = (Vec::new(), 0);
        for (start, _, end, new) in changes {
            text.extend([&self.source[copied..start], new.as_bytes()].concat());
            copied = end;
        }
        [&text, &self.source[copied..]].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loops_count_around_an_edit_and_vanish_with_what_it_replaces() {
        let source = "while a:\n    f([b for b in c])\n";
        let text = |old: &str, new: &str| {
            let start = source.find(old).unwrap();
            let edit = Edit { path: String::new(), line: 1, start, end: start + old.len(), replacement: new.into() };
            String::from_utf8(Paced::new(source.into()).text(Some(&edit))).unwrap().replace("__morphgrid_", "")
        };
        assert_eq!(text("a", "not (a)"), "while  step__() and (not (a)):\n    f([b for b in  steps__((c))])\n");
        assert_eq!(text("f([b for b in c])", "pass"), "while  step__() and (a):\n    pass\n");
    }
}
