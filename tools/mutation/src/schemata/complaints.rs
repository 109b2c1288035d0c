//! Reads the errors of gcc, clang and rustc.

pub(super) struct Complaint<'a> {
    /// From the word `error` on.
    pub message: &'a str,
    /// Files and lines: the error's own, and then those of the macros that it is in.
    pub places: Vec<(&'a str, usize)>,
}

impl Complaint<'_> {
    /// Whether it says that an operator does not apply to its operands, which no text around them could change.
    pub(super) fn is_about_operands(&self) -> bool {
        let in_c = [
            "invalid operands",
            "incompatible types when returning",
            "no match for ‘operator",
            "no match for 'operator",
        ];
        let in_rust = ["[E0277]: cannot ", "[E0368]", "[E0369]", "[E0600]"];
        in_c.iter().chain(&in_rust).any(|words| self.message.contains(words))
    }
}

pub(super) fn read(said: &str) -> Vec<Complaint<'_>> {
    let (mut complaints, mut is_open) = (Vec::<Complaint<'_>>::new(), false);
    for line in said.lines() {
        let in_c = line.find(": error: ").or(line.find(": fatal error: ")).filter(|_| !line.starts_with(' '));
        let further =
            line.trim_start().strip_prefix("--> ").or(line.split_once(": note: in expansion of macro").map(|it| it.0));
        match (in_c, line.find(": error[")) {
            (Some(at), _) | (_, Some(at)) => {
                complaints
                    .push(Complaint { message: &line[at + 2..], places: place(&line[..at]).into_iter().collect() });
                is_open = true;
            }
            _ if line.starts_with("error") => {
                complaints.push(Complaint { message: line, places: Vec::new() });
                is_open = true;
            }
            _ if ["warning", "note:", "help:"].iter().any(|word| line.starts_with(word)) => is_open = false,
            _ => complaints
                .last_mut()
                .filter(|_| is_open)
                .into_iter()
                .for_each(|it| it.places.extend(further.and_then(place))),
        }
    }
    complaints
}

/// Of `FILE:LINE:COLUMN`, or `FILE:LINE`.
fn place(text: &str) -> Option<(&str, usize)> {
    let (rest, last) = text.rsplit_once(':')?;
    let with_a_column = rest.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
    with_a_column.or(Some((rest, last.parse().ok()?)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn errors_are_placed_and_their_notes_are_not() {
        let said = "a.h:3:9: error: invalid operands to binary +\n    3 | x: error: y\n\
                    a b.c:40:5: note: in expansion of macro 'F'\nb.c:7:1: note: declared here\n\
                    error[E0369]: cannot add\n  --> src/x.rs:12:5\nnote: elsewhere\n --> src/y.rs:1:1\n";
        let places: Vec<_> = super::read(said).into_iter().map(|it| (it.is_about_operands(), it.places)).collect();
        assert_eq!(places, [(true, vec![("a.h", 3), ("a b.c", 40)]), (true, vec![("src/x.rs", 12)])]);
    }
}
