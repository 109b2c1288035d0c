//! One group: source, follow-up, both outputs, and what was expected of them.

use morphgrid_engine::value::Value;

use super::{Page, Tone};
use crate::Example;

impl Page {
    /// Values longer than `width` are cut. `verdict` is what `expect` came to, if it was evaluated.
    pub fn group(&mut self, group: &Example, expect: Option<(&str, bool)>, width: usize) {
        let mut rows = Vec::new();
        let mut add = |label: &'static str, name: &str, values: &[Value], of: usize| {
            for (position, value) in values.iter().enumerate() {
                let name = if of == 1 { name.to_owned() } else { format!("{name}s[{position}]") };
                rows.push((label, name, shown(value, width)));
            }
        };
        add("source", "x", &group.sources, group.sources.len());
        add("label", "label", group.label.as_slice(), 1);
        if let Value::Dict(lets) = &group.lets {
            for (name, value) in lets.iter() {
                add("let", name.as_str().unwrap_or_default(), std::slice::from_ref(value), 1);
            }
        }
        add("follow-up", "y", &group.followups, group.followups.len());
        add("output", "fx", &group.source_outputs, group.sources.len());
        add("output", "fy", &group.followup_outputs, group.followups.len());

        let name_width = rows.iter().map(|(_, name, _)| name.len()).max().unwrap_or(0);
        let mut previous = "";
        for (label, name, value) in &rows {
            self.field(
                if *label == previous { "" } else { label },
                Tone::Plain,
                &format!("{name:name_width$} = {value}"),
            );
            previous = label;
        }
        match expect {
            Some((expression, true)) => self.field("holds", Tone::Good, expression),
            Some((expression, false)) => self.field("is false", Tone::Bad, expression),
            None => {}
        }
    }

    /// An indented label with its text, which may span lines.
    pub fn field(&mut self, label: &str, tone: Tone, text: &str) {
        for (number, line) in text.lines().enumerate() {
            let label = format!("  {:<11}", if number == 0 { label } else { "" });
            self.line([(Tone::Faint, label.as_str()), (tone, line)]);
        }
    }
}

/// The first numbers of a picture say nothing about it.
fn shown(value: &Value, width: usize) -> String {
    match value {
        Value::Tensor(tensor) if tensor.shape().len() > 1 && tensor.size() > width => {
            format!("a tensor of {}, of shape {:?}", tensor.dtype().name(), tensor.shape())
        }
        _ => value.preview(width),
    }
}
