//! A small plot, for each draw of each relation, of the violation rate across its range.

use super::{Page, Tone, percent};
use crate::selection::{Selection, rounded};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn write(page: &mut Page, selection: &Selection) {
    let mut rows = Vec::new();
    for relation in &selection.relations {
        for parameter in &relation.parameters {
            let most = parameter.rates().flatten().fold(0.0, f64::max);
            let bar = |rate: Option<f64>| {
                rate.map_or(' ', |it| BARS[(it / most.max(f64::MIN_POSITIVE) * 7.0).round() as usize])
            };
            let ends = parameter.bins.first().zip(parameter.bins.last());
            let range = ends.map(|(first, last)| format!("{} to {}", rounded(first.low), rounded(last.high)));
            let unbiased = relation.unbiased.share().map_or("–".into(), percent);
            let cells = [
                relation.name.clone(),
                parameter.name.clone(),
                range.unwrap_or_default(),
                parameter.rates().map(bar).collect(),
                percent(most),
                unbiased,
            ];
            rows.push(Vec::from(cells.map(|cell| (Tone::Plain, cell))));
        }
    }
    if !rows.is_empty() {
        let rate = if selection.biased { "violated (biased)" } else { "violated" };
        page.table(&["relation", "parameter", "range", rate, "at most", "at random"], 4, &rows);
        page.gap();
    }
}
