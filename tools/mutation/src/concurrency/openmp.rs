//! Changes `#pragma omp` lines, whose text has no syntax tree.

use std::ops::Range;

use tree_sitter::Node;

use super::{LOCK, WAIT, are_movable, between, propose_apart};
use crate::syntax::{Reader, children};

const SHARING: [&str; 4] = ["reduction", "private", "firstprivate", "lastprivate"];

pub(super) fn directive<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    let words = words(file.source, node.byte_range());
    let names = Vec::from_iter(words.iter().map(|(name, _)| *name));
    let (["pragma", "omp", construct, clauses @ ..], Some((_, last))) = (&names[..], words.last()) else { return };
    let line = node.start_byte()..last.end;
    match *construct {
        "critical" | "atomic" => {
            propose_apart(file, (LOCK, "remove"), node, line.clone(), "");
            shrink(file, node, line);
        }
        "barrier" | "taskwait" => propose_apart(file, (WAIT, "remove"), node, line, ""),
        "for" | "single" | "sections" if !clauses.iter().any(|it| matches!(*it, "nowait" | "copyprivate")) => {
            propose_apart(file, (WAIT, "nowait"), node, line.clone(), &(between(file, line) + " nowait"))
        }
        _ => {}
    }
    for (_, bytes) in words.iter().filter(|(name, _)| SHARING.contains(name)) {
        let action = between(file, bytes.clone()).replace(char::is_whitespace, "");
        propose_apart(file, ("sharing", &action), node, bytes.clone(), "");
    }
}

/// Takes the first or the last statement out of the block below the directive.
fn shrink<'t>(file: &mut Reader<'t>, node: Node<'t>, line: Range<usize>) {
    let Some(block) = node.next_named_sibling().filter(|it| it.kind() == "compound_statement") else { return };
    let inside = children(block);
    let (&[first, .., last], true) = (&inside[..], are_movable(&inside)) else { return };
    let (directive, whole) = (between(file, line.clone()), line.start..block.end_byte());
    let rest = between(file, inside[1].start_byte()..last.end_byte());
    let late = format!("{{ {}\n{directive}\n{{ {rest} }} }}", file.text(first));
    propose_apart(file, (LOCK, "begin late"), node, whole.clone(), &late);
    // Outside the block, the last statement could not see what is declared in it.
    if inside.iter().all(|it| it.kind() != "declaration") {
        let rest = between(file, first.start_byte()..inside[inside.len() - 2].end_byte());
        let early = format!("{{\n{directive}\n{{ {rest} }} {} }}", file.text(last));
        propose_apart(file, (LOCK, "end early"), node, whole, &early);
    }
}

/// Each name up to a comment, with the bytes of it and of what it has in brackets.
fn words(source: &[u8], bytes: Range<usize>) -> Vec<(&str, Range<usize>)> {
    let (mut words, mut depth, mut at) = (Vec::<(&str, Range<usize>)>::new(), 0, bytes.start);
    while at < bytes.end && !matches!(source[at..], [b'/', b'/' | b'*', ..]) {
        let length = source[at..bytes.end].iter().take_while(|it| it.is_ascii_alphanumeric() || **it == b'_').count();
        match source[at] {
            b'(' => depth += 1,
            b')' => {
                depth -= 1;
                words.last_mut().into_iter().for_each(|(_, bytes)| bytes.end = at + 1);
            }
            _ if length > 0 && depth == 0 => {
                words.push((str::from_utf8(&source[at..at + length]).unwrap_or_default(), at..at + length))
            }
            _ => {}
        }
        at += length.max(1);
    }
    words
}
