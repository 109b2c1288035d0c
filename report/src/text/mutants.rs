//! The mutation score in words, and its survivors.

use std::collections::BTreeMap;

use morphgrid_engine::mutant::LeftOut;

use super::{Page, Tone, counted, percent, thousands};
use crate::mutation::{TESTS_PASS, UNNOTICED};
use crate::{Mutant, Mutation};

pub(super) fn survivor(page: &mut Page, mutant: &Mutant) {
    let why = mutant.why.as_deref().unwrap_or_default();
    page.line([
        (Tone::Wary, "survivor "),
        (Tone::Strong, &mutant.id),
        (Tone::Faint, " · "),
        (if [UNNOTICED, TESTS_PASS].contains(&why) { Tone::Wary } else { Tone::Faint }, why),
    ]);
    page.diff(&mutant.diff);
    if let Some(change) = &mutant.change {
        page.line([(
            Tone::Plain,
            format!("  for {} it gives {}, and the original {}", change.input, change.mutant, change.original).as_str(),
        )]);
    }
    page.gap();
}

pub(crate) fn mutation(mutation: &Mutation) -> String {
    let mut parts = vec![format!("{} of {} killed", thousands(mutation.killed), thousands(mutation.valid()))];
    parts.extend(mutation.score.map(|score| format!("score {}", percent(score))));
    for (count, what) in
        [(mutation.survived, "survived"), (mutation.equivalent, "equivalent"), (mutation.invalid, "invalid")]
    {
        parts.extend((count > 0).then(|| format!("{} {what}", thousands(count))));
    }
    parts.join(" · ")
}

/// What else there is to know of how the mutants were made: a sentence for each reason.
pub(crate) fn asides(Mutation { since, mutants, left_out, .. }: &Mutation) -> Vec<String> {
    let mut asides =
        Vec::from_iter(since.as_ref().map(|revision| format!("only in the lines that have changed since {revision}")));
    let (mut apart, mut places) = (BTreeMap::<_, u64>::new(), BTreeMap::<_, (u64, &LeftOut)>::new());
    mutants.iter().filter_map(|it| it.own_build.as_ref()).for_each(|why| *apart.entry(why).or_default() += 1);
    left_out.iter().for_each(|it| places.entry(&it.reason).or_insert((0, it)).0 += it.count);
    asides.extend(apart.iter().map(|(why, &count)| format!("{} built apart: {why}", counted(count, "mutant"))));
    asides.extend(places.iter().map(|(why, &(count, LeftOut { file, lines, .. }))| {
        let first = format!("{}{file}:{}", if count > 1 { "such as " } else { "" }, lines.first().unwrap_or(&1));
        format!("{} left out, {first}: {why}", counted(count, "place"))
    }));
    asides
}
