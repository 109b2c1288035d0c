//! A term with holes in it.

use super::{Fault, Kind, Tree};

#[derive(Debug)]
pub(crate) struct Template {
    /// Each hole, with the text before it.
    holes: Vec<(String, &'static str)>,
    end: String,
}

impl Template {
    /// The symbols among `names` are its holes.
    pub(crate) fn read(text: &str, names: &[&'static str]) -> Result<Self, Fault> {
        let tree = Tree::read(text)?;
        let [term] = tree.roots().collect::<Vec<_>>()[..] else { return Err(Fault::at(text, 0, "expected one term")) };
        let (mut holes, mut copied) = (Vec::new(), term.span().start);
        for atom in tree.atoms().filter(|atom| atom.kind() == Kind::Symbol) {
            if let Some(name) = names.iter().find(|name| Some(**name) == atom.symbol()) {
                holes.push((text[copied..atom.span().start].to_owned(), *name));
                copied = atom.span().end;
            }
        }
        Ok(Self { holes, end: text[copied..term.span().end].into() })
    }

    pub(crate) fn of(text: &'static str, names: &[&'static str]) -> Self {
        Self::read(text, names).expect("our own templates are well-formed")
    }

    pub(crate) fn write(&self, out: &mut String, mut fill: impl FnMut(&'static str, &mut String)) {
        for (before, hole) in &self.holes {
            out.push_str(before);
            fill(hole, out);
        }
        out.push_str(&self.end);
    }
}
