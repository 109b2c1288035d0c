//! The relations beside one another.

use super::{Page, Tone, percent, thousands};
use crate::{Analysis, Cheapest};

/// For a group, which may be anything from microseconds to minutes.
pub(crate) fn cost(seconds: f64) -> String {
    let (number, unit) =
        [(1.0, "s"), (1e3, "ms")].into_iter().find(|(scale, _)| seconds * scale >= 1.0).unwrap_or((1e6, "µs"));
    format!("{:.*} {unit}", usize::from(seconds * number < 10.0), seconds * number)
}

pub(super) fn write(page: &mut Page, analysis: &Analysis) {
    let has_paths = analysis.path_difference.iter().any(|(_, difference)| difference.is_some());
    let mut header = vec!["relation"];
    header.extend((!analysis.pairs.is_empty()).then_some("most like"));
    let left = header.len();
    header.extend(["jdmr", "dsmr"].into_iter().filter(|_| !analysis.pairs.is_empty()));
    header.extend((!analysis.fdr.is_empty()).then_some("mean fdr"));
    header.extend(["a group costs"].into_iter().chain(has_paths.then_some("paths differ")));

    let figure = |number: Option<f64>, write: fn(f64) -> String| (Tone::Plain, number.map_or("–".into(), write));
    let rows = analysis.cost.iter().zip(&analysis.path_difference).enumerate().map(
        |(position, ((name, seconds), (_, paths)))| {
            let mut row = vec![(Tone::Plain, name.clone())];
            let pairs = analysis.pairs.iter().filter(|pair| pair.a == *name || pair.b == *name);
            let distances = |pair: &crate::Pair| (pair.jdmr, pair.dsmr.unwrap_or(0.0));
            if let Some(pair) =
                pairs.min_by(|a, b| distances(a).partial_cmp(&distances(b)).expect("no distance is NaN"))
            {
                row.push((Tone::Plain, if pair.a == *name { &pair.b } else { &pair.a }.clone()));
                row.extend([Some(pair.jdmr), pair.dsmr].map(|distance| figure(distance, |it| format!("{it:.2}"))));
            }
            row.extend((!analysis.fdr.is_empty()).then(|| figure(analysis.mean_rate(position), percent)));
            row.extend([figure(*seconds, cost)].into_iter().chain(has_paths.then(|| figure(*paths, percent))));
            row
        },
    );
    page.table(&header, left, &rows.collect::<Vec<_>>());
    page.gap();
    let lines = advice(analysis);
    for (title, words) in &lines {
        page.line([(Tone::Strong, format!("{title:10}").as_str()), (Tone::Plain, words)]);
    }
}

/// Each sentence after its title.
pub(crate) fn advice(Analysis { cheapest, order, clusters, .. }: &Analysis) -> Vec<(&'static str, String)> {
    let Some(Cheapest { relations, share, is_exact, .. }) =
        cheapest.as_ref().filter(|it| !it.relations.is_empty() && order.len() > 1)
    else {
        return Vec::new();
    };
    let doubt = if *is_exact { "" } else { "; there may be a cheaper set" };
    let worth = match relations.len() == order.len() {
        true => "every relation kills a mutant that no other does".into(),
        false => format!(
            "with only {}, the same mutants die at {} of the cost{doubt}",
            relations.join(", "),
            percent(*share)
        ),
    };
    let turns: Vec<_> = order.iter().map(|turn| format!("{} ({})", turn.relation, thousands(turn.killed))).collect();
    let alike: Vec<_> =
        clusters.iter().filter(|members| members.len() > 1).map(|members| members.join(" ≈ ")).collect();
    let alike = if alike.is_empty() { "no two relations share half of their kills".into() } else { alike.join(" · ") };
    vec![("cheapest", worth), ("order", turns.join(" → ")), ("alike", alike)]
}
