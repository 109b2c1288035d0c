//! Writes a script in one form that every solver reads: declarations, definitions and assertions, one to a line.

use std::collections::HashSet;

use super::{Form, Kind, Role, Script, Sexp, deeper};

impl Script {
    /// Without its logic, options, comments and `check-sat`.
    pub(super) fn print(&self) -> String {
        let called: HashSet<_> =
            self.terms.iter().filter_map(|term| if let Form::Call(body) = term.form { body } else { None }).collect();
        let (mut out, mut commands) = (String::with_capacity(self.tree.text().len()), Vec::from_iter(&self.commands));
        commands.sort_by_key(|command| command.role);
        for command in commands {
            let node = self.tree.at(command.node);
            match command.term.map(|position| (position, &self.terms[position as usize])) {
                None => self.write(node, &mut out),
                Some((position, _)) if command.role == Role::Definition && !called.contains(&position) => continue,
                Some((_, term)) => {
                    match command.role {
                        Role::Assertion => out.push_str("(assert "),
                        _ => out.push_str(&format!("(define-fun {} () {} ", node.text(), term.sort)),
                    }
                    self.write(self.node(term), &mut out);
                    out.push(')');
                }
            }
            out.push('\n');
        }
        out
    }

    fn write(&self, node: Sexp<'_>, out: &mut String) {
        if node.kind() != Kind::List {
            return out.push_str(self.respelled.get(&node.id).map_or(node.text(), String::as_str));
        }
        deeper(|| match (node.head() == Some("!")).then(|| without_labels(node)).as_deref() {
            Some([_, term]) => self.write(*term, out),
            Some(items) => self.write_list(items.iter().copied(), out),
            None => self.write_list(node.items(), out),
        });
    }

    fn write_list<'t>(&self, items: impl Iterator<Item = Sexp<'t>>, out: &mut String) {
        out.push('(');
        for (position, item) in items.enumerate() {
            (position > 0).then(|| out.push(' '));
            self.write(item, out);
        }
        out.push(')');
    }
}

/// A label that is used becomes a definition, so that its term can be moved or changed. cvc5 refuses an empty pattern.
fn without_labels(annotated: Sexp<'_>) -> Vec<Sexp<'_>> {
    let mut kept: Vec<Sexp<'_>> = Vec::new();
    for item in annotated.items() {
        match kept.last().map(|key| key.text()) {
            Some(":named") => drop(kept.pop()),
            Some(":pattern") if item.items().len() == 0 => drop(kept.pop()),
            _ => kept.push(item),
        }
    }
    kept
}
