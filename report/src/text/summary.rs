//! The whole result, with the details first and the verdict last, where the eye ends up.

use std::collections::BTreeMap;

use morphgrid_engine::finding::VIOLATION;
use morphgrid_engine::tally::Executions;
use morphgrid_engine::text::clipped;

use super::mutants::{asides, mutation, survivor};
use super::{
    Page, Replay, Tone, analysis, chance, counted, covered, percent, render_discovered, search, selection, skip_reason,
    thousands,
};
use crate::{Comparison, Finding, Report, Saved};

/// Of findings, and of survivors.
const MOST_LISTED: usize = 50;
/// Each takes several lines, and the worst come first.
const MOST_SURVIVORS: usize = 10;
const VALUE_WIDTH: usize = 300;

pub struct Options<'a> {
    pub colour: bool,
    /// Whether to list every finding and survivor, however many.
    pub in_full: bool,
    pub replay: Replay<'a>,
}

pub fn render(report: &Report, options: &Options<'_>) -> String {
    if let Some(discovered) = &report.discovered {
        return render_discovered(discovered);
    }
    let mut page = Page::new(options.colour);
    let most = if options.in_full { usize::MAX } else { MOST_LISTED };
    report.search.iter().for_each(|it| search::unreached(&mut page, it, options.in_full));
    if let Some(mutation) = &report.mutation {
        let most = if options.in_full { usize::MAX } else { MOST_SURVIVORS };
        mutation.survivors().take(most).for_each(|mutant| survivor(&mut page, mutant));
        note_the_rest(&mut page, mutation.survived as usize, most, "survivor");
    }
    // Those that fail the run come last, and so nearest to the eye.
    let mut listed: Vec<_> = report.findings_worst_first().into_iter().take(most).collect();
    listed.sort_by_key(|found| report.fails_on(found));
    for found in listed {
        finding(&mut page, found, report, &(options.replay)(&found.id));
    }
    note_the_rest(&mut page, report.findings.len(), most, "finding");
    relations(&mut page, report, most);
    report.selection.iter().for_each(|it| selection::write(&mut page, it));
    report.analysis.iter().for_each(|it| analysis::write(&mut page, it));
    for (title, figures) in report.neural.iter().flat_map(|neural| neural.lines()) {
        page.line([(Tone::Strong, format!("{title:10}").as_str()), (Tone::Plain, &figures)]);
    }
    for effort in report.search.iter().flat_map(|it| &it.strategies) {
        page.line([(Tone::Strong, "sources   "), (Tone::Plain, &search::effort(effort))]);
    }
    report.noise.inspect(|&noise| page.line([(Tone::Strong, "noise     "), (Tone::Plain, &chance::noise(noise))]));
    if let Some(tests) = report.tests() {
        page.line([(Tone::Strong, "tests     "), (Tone::Plain, &tests.line())]);
    }
    if let Some(Saved { corpus, cases }) = &report.saved {
        page.line([
            (Tone::Strong, "corpus    "),
            (Tone::Plain, &format!("{} saved to {corpus}", counted(*cases, "case"))),
        ]);
    }
    if let Some(coverage) = &report.coverage {
        covered::write(&mut page, coverage);
    }
    if let Some(mutants) = &report.mutation {
        page.line([(Tone::Strong, "mutants   "), (Tone::Plain, &mutation(mutants))]);
        asides(mutants).iter().for_each(|aside| page.line([(Tone::Faint, format!("          {aside}").as_str())]));
    }
    if let Some(baseline) = &report.baseline {
        page.line([(Tone::Strong, "baseline  "), (Tone::Plain, &comparison(baseline))]);
    }
    for warning in &report.warnings {
        page.line([(Tone::Wary, "warning: "), (Tone::Plain, warning.as_str())]);
    }
    let has_figures =
        report.coverage.is_some() || report.neural.is_some() || report.mutation.is_some() || report.baseline.is_some();
    if has_figures
        || report.noise.is_some()
        || report.tests().is_some()
        || report.search.is_some()
        || report.saved.is_some()
        || !report.warnings.is_empty()
    {
        page.gap();
    }
    conclusion(&mut page, report);
    page.finish()
}

fn note_the_rest(page: &mut Page, total: usize, listed: usize, noun: &str) {
    if total > listed {
        let rest = counted((total - listed) as u64, &format!("more {noun}"));
        page.line([(Tone::Faint, format!("… and {rest}; --json and --out have them all").as_str())]);
        page.gap();
    }
}

pub(crate) fn finding(page: &mut Page, found: &Finding, report: &Report, replay: &str) {
    let (relation, is_violation) = (report.relation_of(found), found.kind == VIOLATION);
    let (is_external, class) = (report.external.is_some(), found.class.as_deref().unwrap_or_default());
    let place = format!(" in {}", report.place_of(found));
    let remark = report.remark_on(found).map(|remark| format!(", {remark}")).unwrap_or_default();
    let size = format!(" · {}{remark}", counted(found.count, if is_external { "shard" } else { "group" }));
    page.line([
        (if report.fails_on(found) { Tone::Bad } else { Tone::Wary }, found.kind.as_str()),
        (Tone::Strong, &place),
        (Tone::Faint, &size),
    ]);
    if let Some(about) = relation.and_then(|relation| relation.about.as_ref()) {
        page.field("about", Tone::Plain, about);
    }
    let expect = relation.and_then(|relation| relation.expect.as_deref()).filter(|_| is_violation);
    page.field("class", Tone::Plain, if is_external { "" } else { class });
    page.field("schedule", Tone::Plain, &found.schedule.map(chance::schedule).unwrap_or_default());
    match found.files.iter().min_by_key(|(name, _)| name.len()) {
        Some((name, text)) => file(page, name, text),
        None => page.group(&found.witness(), expect.map(|expect| (expect, false)), VALUE_WIDTH),
    }
    if let Some(cause) = &found.cause {
        page.field("cause", Tone::Plain, &cause.as_str().map_or_else(|| cause.preview(VALUE_WIDTH), str::to_owned));
    }
    page.field(&found.kind, Tone::Bad, found.message.as_deref().unwrap_or_default());
    match report.input_file_of(found) {
        Some((name, _)) => page.field("file", Tone::Faint, &format!("findings/{name}, among the files of --out")),
        None => page.field("replay", Tone::Plain, replay),
    }
    page.gap();
}

/// A file says more than the values that it was made from.
fn file(page: &mut Page, name: &str, text: &str) {
    const MOST_LINES: usize = 40;
    let lines: Vec<_> = text.lines().take(MOST_LINES).map(|line| clipped(line, 2 * VALUE_WIDTH)).collect();
    let more = if text.lines().count() > MOST_LINES { "\n…" } else { "" };
    page.field("file", Tone::Faint, &format!("findings/{name}, among the files of --out"));
    page.field("", Tone::Plain, &(lines.join("\n") + more));
}

fn relations(page: &mut Page, report: &Report, most: usize) {
    if !report.source_skip_reasons.is_empty() {
        skips(page, "sources", &report.source_skip_reasons, most);
        page.gap();
    }
    if report.relations.is_empty() {
        return;
    }
    let has_scores = report.relations.iter().any(|relation| relation.killed.is_some());
    let mut header = vec!["relation", "held", "violated", "failed", "skipped"];
    header.extend((report.unfinished > 0).then_some("unfinished"));
    header.extend(["killed", "score"].into_iter().filter(|_| has_scores));
    let rows = report.relations.iter().map(|relation| {
        let count = |number, tone| (if number == 0 { Tone::Faint } else { tone }, thousands(number));
        let mut row = vec![
            (Tone::Plain, relation.name.clone()),
            count(relation.held, Tone::Plain),
            count(relation.violated, if relation.is_over_its_allowance() { Tone::Bad } else { Tone::Wary }),
            count(relation.failed, Tone::Bad),
            count(relation.skipped, Tone::Plain),
        ];
        row.extend((report.unfinished > 0).then(|| count(relation.unfinished, Tone::Wary)));
        if let Some(killed) = relation.killed {
            row.extend([
                count(killed, Tone::Plain),
                (Tone::Plain, relation.mutation_score.map_or("–".into(), percent)),
            ]);
        }
        row
    });
    page.table(&header, 1, &rows.collect::<Vec<_>>());
    for relation in report.relations.iter().filter(|relation| relation.skipped > 0) {
        skips(page, &relation.name, &relation.skip_reasons, most);
    }
    page.gap();
}

fn skips(page: &mut Page, name: &str, reasons: &BTreeMap<String, u64>, most: usize) {
    const LONGEST_LINE: usize = 120;
    let counted = reasons.iter().map(|(reason, count)| format!("{} ({})", thousands(*count), skip_reason(reason)));
    let line = format!("{name} skipped {}", Vec::from_iter(counted).join(", "));
    if line.len() <= LONGEST_LINE {
        return page.line([(Tone::Faint, line.as_str())]);
    }
    page.line([(Tone::Faint, format!("{name} skipped").as_str())]);
    let mut reasons = Vec::from_iter(reasons);
    reasons.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    for (reason, count) in reasons.iter().take(most) {
        page.line([(Tone::Faint, format!("{:>9}  {}", thousands(**count), skip_reason(reason)).as_str())]);
    }
    note_the_rest(page, reasons.len(), most, "reason");
}

pub(crate) fn comparison(Comparison { new, more_frequent, known, gone, more_unlisted, .. }: &Comparison) -> String {
    let [new, more_frequent, known, gone] = [*new, *more_frequent, *known, gone.len() as u64].map(thousands);
    let unlisted = if more_unlisted.is_empty() { "" } else { "; more groups are in findings past the limit" };
    format!("{new} new, {more_frequent} more frequent, {known} known, {gone} gone{unlisted}")
}

fn conclusion(page: &mut Page, report: &Report) {
    let (tone, word) = report.conclusion();
    page.line([
        (Tone::Strong, report.name.as_str()),
        (Tone::Plain, ": "),
        (tone, word),
        (Tone::Plain, &format!(" · {}", report.headline().join(" · "))),
    ]);
    if let Executions { run, reused: reused @ 1.., .. } = report.executions {
        let line = format!(
            "{} of {} came from the cache; --no-cache makes them anew.",
            thousands(reused),
            counted(run + reused, "call")
        );
        page.line([(Tone::Plain, line.as_str())]);
    }
    if let Some(budget) = report.ended_by.as_ref().filter(|_| report.count > 0) {
        page.line([(
            Tone::Plain,
            format!("The {budget} budget ended it; --count {} repeats this run.", report.count).as_str(),
        )]);
    }
    page.line([(Tone::Faint, format!("id {} · seed {} · digest {}", report.id, report.seed, report.digest).as_str())]);
}
