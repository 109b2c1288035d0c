//! A follow-up, as edits of its source. None adds or removes a line, so `__LINE__` stays as it was.

use std::cmp::Reverse;
use std::ops::Range;

/// The values that a compiler cannot know, each with its definition. They are external, so that any function may use them.
const GLOBALS: [(&str, &str); 4] = [
    ("morphgrid_zero", "int morphgrid_zero = 0;"),
    ("morphgrid_one", "int morphgrid_one = 1;"),
    ("morphgrid_volatile_zero", "volatile int morphgrid_volatile_zero = 0;"),
    ("morphgrid_hit", "void morphgrid_hit(int);"),
];

/// Spans of edits nest, and never cross.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub span: Range<usize>,
    before: String,
    /// None if `before` replaces the span.
    after: Option<String>,
}

impl Edit {
    /// `@` in `form` stands for what is there. Without one, that is replaced.
    pub(crate) fn new(span: &Range<usize>, form: &str) -> Self {
        let (before, after) =
            form.rsplit_once('@').map_or((form, None), |(before, after)| (before, Some(after.into())));
        Self { span: span.clone(), before: before.into(), after }
    }
}

pub(crate) fn applied(source: &str, edits: &[Edit]) -> String {
    let mut edits = Vec::from_iter(edits);
    edits.sort_by_key(|edit| (edit.span.start, Reverse(edit.span.end), edit.after.is_none()));
    let (mut out, mut copied, mut open) = (String::with_capacity(source.len() + 1_024), 0, Vec::<(usize, &str)>::new());
    for edit in edits.into_iter().map(Some).chain([None]) {
        let start = edit.map_or(source.len(), |edit| edit.span.start);
        if start < copied {
            continue;
        }
        while let Some((end, after)) = open.pop_if(|(end, _)| *end <= start) {
            out.extend([&source[copied..end], after]);
            copied = end;
        }
        out.push_str(&source[copied..start]);
        copied = start;
        let Some(Edit { span, before, after }) = edit else { break };
        out.push_str(before);
        match after {
            Some(after) => open.push((span.end, after)),
            None => {
                out.extend(source[span.clone()].matches('\n'));
                copied = span.end;
            }
        }
    }
    let used = GLOBALS.iter().filter(|(name, _)| out.contains(name) && !source.contains(name));
    let prelude = String::from_iter(used.flat_map(|(_, definition)| [*definition, "\n"]));
    if prelude.is_empty() { out } else { prelude + "#line 1\n" + &out }
}
