//! A mutant's change, as a few lines.

use morphgrid_engine::text;

use super::{Page, Tone};

const DIFF_LINES: usize = 20;

impl Page {
    pub fn diff(&mut self, diff: &str) {
        let (mut file, mut lines) = ("", diff.lines().peekable());
        for _ in 0..DIFF_LINES {
            let Some(line) = lines.next() else { break };
            if let Some(name) = lines.next_if(|next| line.starts_with("--- ") && next.starts_with("+++ ")) {
                file = &name[4..];
            } else if let Some([(first, _), _]) = text::hunk_sides(line) {
                self.line([(Tone::Faint, format!("  {file}:{first}").as_str())]);
            } else {
                let (sign, code) = line.split_at_checked(1).unwrap_or_default();
                let tone = match sign {
                    "-" => Tone::Bad,
                    "+" => Tone::Good,
                    _ => Tone::Faint,
                };
                self.line([(
                    tone,
                    if matches!(sign, "-" | "+" | " ") { format!("  {sign} {code}") } else { format!("  {line}") }
                        .as_str(),
                )]);
            }
        }
        if lines.next().is_some() {
            self.line([(Tone::Faint, "  …")]);
        }
    }
}
