//! A result as text for a terminal or a log.
//!
//! Everything goes through [`Page::line`], which spells out control characters, so that no campaign
//! or target can send escape sequences to the terminal.

pub(crate) mod analysis;
pub(crate) mod chance;
mod covered;
mod diff;
mod discovered;
mod figures;
mod group;
mod mutants;
pub(crate) mod search;
mod selection;
mod summary;

use console::Style;
use morphgrid_engine::text::printable;

pub(crate) use covered::coverage;
pub use discovered::render_discovered;
pub use figures::{counted, duration, percent, thousands};
pub(crate) use mutants::{asides, mutation};
pub use summary::{Options, render};
pub(crate) use summary::{comparison, finding};

/// Gives the command that replays the finding with a given id.
pub type Replay<'a> = &'a dyn Fn(&str) -> String;

/// Text in the making.
pub struct Page {
    text: String,
    colour: bool,
}

/// How a piece of text is to look.
#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Bad,
    Wary,
}

impl Page {
    pub fn new(colour: bool) -> Self {
        Self { text: String::new(), colour }
    }

    /// Adds one line, made of pieces.
    pub fn line<'a>(&mut self, pieces: impl IntoIterator<Item = (Tone, &'a str)>) {
        for (tone, piece) in pieces {
            let style = match tone {
                Tone::Plain => Style::new(),
                Tone::Strong => Style::new().bold(),
                Tone::Faint => Style::new().dim(),
                Tone::Good => Style::new().green(),
                Tone::Bad => Style::new().red(),
                Tone::Wary => Style::new().yellow(),
            };
            self.text.push_str(
                &style.force_styling(self.colour).apply_to(printable(piece).replace('\n', "\\n")).to_string(),
            );
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    pub fn gap(&mut self) {
        self.text.push('\n');
    }

    /// Columns two spaces apart under a header. The first `left` are aligned left, and the rest right.
    pub fn table(&mut self, header: &[&str], left: usize, rows: &[Vec<(Tone, String)>]) {
        let header: Vec<_> = header.iter().map(|&title| (Tone::Faint, title.to_owned())).collect();
        let rows = || [&header].into_iter().chain(rows);
        let width_of = |cell: &str| console::measure_text_width(&printable(cell));
        let widths: Vec<_> =
            (0..header.len()).map(|column| rows().map(|row| width_of(&row[column].1)).max().unwrap_or(0)).collect();
        for row in rows() {
            let cells: Vec<_> = (0..)
                .zip(row)
                .map(|(column, (tone, cell))| {
                    let padding = " ".repeat(widths[column] - width_of(cell));
                    (*tone, if column < left { format!("{cell}{padding}  ") } else { format!("{padding}{cell}  ") })
                })
                .collect();
            self.line(cells.iter().map(|(tone, cell)| (*tone, cell.as_str())));
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

pub fn skip_reason(reason: &str) -> &str {
    if reason == "when" { "`when` is false" } else { reason }
}
