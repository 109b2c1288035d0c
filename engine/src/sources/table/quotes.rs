//! Checks a table's quotes, since the `csv` crate makes something of any that it is given.

/// A quote that opens a cell and does not enclose it.
#[derive(Clone, Copy)]
pub(super) struct Stray {
    pub line: usize,
    pub is_closed: bool,
}

impl Stray {
    pub(super) fn refusal(self) -> String {
        let fault = if self.is_closed { "is closed before its cell ends" } else { "is never closed" };
        format!("a quote on line {} {fault}; put the whole cell in quotes, and write each within it twice", self.line)
    }
}

/// Drops the spaces before a quoted cell, which would make its quotes a part of it. It ends at an unclosed quote.
pub(super) fn at_the_edges(text: &str, delimiter: u8) -> (Vec<u8>, Option<Stray>) {
    let (mut tidy, mut rest, mut stray) = (Vec::with_capacity(text.len()), text.as_bytes(), None);
    let stray_after =
        |before: &[u8], is_closed| Stray { line: 1 + memchr::memchr_iter(b'\n', before).count(), is_closed };
    while !rest.is_empty() {
        let spaces = rest.iter().take_while(|&&byte| byte == b' ' && byte != delimiter).count();
        let mut quoted = 0;
        if rest.get(spaces) == Some(&b'"') {
            rest = &rest[spaces..];
            // A doubled quote closes the cell and opens it again.
            while rest.get(quoted) == Some(&b'"') {
                let Some(length) = memchr::memchr(b'"', &rest[quoted + 1..]) else {
                    stray = stray.or(Some(stray_after(&tidy, false)));
                    return (tidy, stray);
                };
                quoted += length + 2;
            }
        }
        let end = memchr::memchr2(delimiter, b'\n', &rest[quoted..]).map_or(rest.len(), |at| quoted + at + 1);
        let goes_on = || rest[quoted..end].iter().any(|&byte| byte != delimiter && !byte.is_ascii_whitespace());
        if stray.is_none() && quoted > 0 && goes_on() {
            stray = Some(stray_after(&tidy, true));
        }
        tidy.extend_from_slice(&rest[..end]);
        rest = &rest[end..];
    }
    (tidy, stray)
}
