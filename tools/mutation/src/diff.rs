//! How a mutant is shown.

use std::fmt::Write;

use morphgrid_engine::mutant::Edit;
use morphgrid_engine::text;

/// A diff is for reading, and is kept for every mutant.
const MAX_DIFF_BYTES: usize = 16 << 10;

pub(crate) fn clipped(diff: &str) -> String {
    text::clipped(diff, MAX_DIFF_BYTES)
}

pub(crate) fn of_files(name: &str, before: &[u8], after: &[u8]) -> String {
    let (before, after) = (text::decode(before), text::decode(after));
    if before.contains('\0') || after.contains('\0') {
        return format!("Binary file {name} differs\n");
    }
    let diff = similar::TextDiff::from_lines(&before, &after);
    clipped(&diff.unified_diff().context_radius(0).header(name, name).to_string())
}

/// Looks only at the edited lines, since a file has thousands of edits.
pub(crate) fn of_edit(name: &str, original: &[u8], edit: &Edit) -> String {
    let is_line_end = |byte: &u8| *byte == b'\n';
    let first = original[..edit.start].iter().rposition(is_line_end).map_or(0, |at| at + 1);
    let last = original[edit.end..].iter().position(is_line_end).map_or(original.len(), |at| edit.end + at);
    let before = text::decode(&original[first..last]);
    let after =
        text::decode(&[&original[first..edit.start], edit.replacement.as_bytes(), &original[edit.end..last]].concat());
    let mut diff = format!(
        "--- {name}\n+++ {name}\n@@ -{line},{} +{line},{} @@\n",
        before.lines().count(),
        after.lines().count(),
        line = edit.line
    );
    for (sign, lines) in [('-', before), ('+', after)] {
        lines.lines().for_each(|line| writeln!(diff, "{sign}{line}").expect("a string takes any text"));
    }
    clipped(&diff)
}
