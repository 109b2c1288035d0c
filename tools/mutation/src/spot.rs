//! Where a mutant lies in the original.

use morphgrid_engine::mutant::{Edit, Spot};
use morphgrid_engine::text;
use similar::{DiffTag, TextDiff};

/// A spot is for reading, and is kept for every mutant.
const MAX_REPLACEMENT_BYTES: usize = 4 << 10;

/// Where `text` ends, if it begins at `start`.
fn after(start: (u32, u32), text: &str) -> (u32, u32) {
    let width = |line: &str| line.encode_utf16().count() as u32;
    match text.rsplit_once('\n') {
        Some((_, last)) => (start.0 + text.matches('\n').count() as u32, 1 + width(last)),
        None => (start.0, start.1 + width(text)),
    }
}

fn spot(path: &str, start: (u32, u32), replaced: &str, replacement: &str) -> Spot {
    let replacement = text::clipped(replacement, MAX_REPLACEMENT_BYTES);
    Spot { path: path.into(), start, end: after(start, replaced), replacement }
}

pub(crate) fn of_edit(original: &[u8], edit: &Edit) -> Spot {
    let line_start = original[..edit.start].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    let start = after((edit.line, 1), &text::decode(&original[line_start..edit.start]));
    spot(&edit.path, start, &text::decode(&original[edit.start..edit.end]), &edit.replacement)
}

/// The first changed hunk, or nothing if the two are binary or read alike.
pub(crate) fn of_files(path: &str, before: &[u8], after: &[u8]) -> Option<Spot> {
    let [before, after] = [before, after].map(text::decode);
    if before.contains('\0') || after.contains('\0') {
        return None;
    }
    let diff = TextDiff::from_lines(&before, &after);
    let hunk = diff.ops().iter().find(|operation| operation.tag() != DiffTag::Equal)?;
    let (old, new) = (diff.old_slices()[hunk.old_range()].concat(), diff.new_slices()[hunk.new_range()].concat());
    let (old, new) = old.strip_suffix('\n').zip(new.strip_suffix('\n')).unwrap_or((&old, &new));
    Some(spot(path, (hunk.old_range().start as u32 + 1, 1), old, new))
}

pub(crate) fn at_the_top_of(path: &str) -> Spot {
    spot(path, (1, 1), "", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(spot: Spot) -> ((u32, u32), (u32, u32), String) {
        (spot.start, spot.end, spot.replacement)
    }

    #[test]
    fn an_overlay_lies_at_its_first_changed_hunk() {
        let first = |after: &str| of_files("f", b"a\nbb\nc\nd\n", after.as_bytes()).map(place);
        assert_eq!(first("a\nx\nc\ny\n"), Some(((2, 1), (2, 3), "x".into())));
        assert_eq!(first("a\nbb\nx\nc\nd\n"), Some(((3, 1), (3, 1), "x\n".into())));
        assert_eq!(first("a\nd\n"), Some(((2, 1), (4, 1), String::new())));
        assert_eq!(first("a\r\nbb\r\nc\r\nd\r\n"), None);
    }

    #[test]
    fn columns_count_as_editors_do() {
        let source = "a\r\nf('é😀', 1 +\r\n  2)";
        let (start, end) = (source.find('1').unwrap(), source.len() - 1);
        let edit = Edit { path: "f".into(), line: 2, start, end, replacement: "None".into() };
        assert_eq!(place(of_edit(source.as_bytes(), &edit)), ((2, 10), (3, 4), "None".into()));
    }
}
