//! A summary that fits a pull request's comment.
//!
//! Users' text stands only in code spans and fences, where nothing is a link, a mention or HTML.

use morphgrid_engine::text::{clipped, printable};

use crate::text::{self, Page, Replay, counted, percent, thousands};
use crate::{Exit, Report};

const MOST_FINDINGS: usize = 10;
const MOST_SURVIVORS: usize = 10;
const MOST_RELATIONS: usize = 50;
const MOST_WARNINGS: usize = 10;
const NAME_BYTES: usize = 100;
const BLOCK_BYTES: usize = 2_000;

pub fn markdown(report: &Report, replay: Replay<'_>) -> String {
    let sign = match report.exit() {
        Exit::Passed => "✅",
        Exit::Found => "❌",
        _ => "⚠️",
    };
    let mut facts = report.headline();
    facts.extend(report.baseline.as_ref().map(text::comparison));
    let mut blocks = vec![format!("## {sign} {}: {}", span(&report.name), report.conclusion().1), facts.join(" · ")];
    blocks.extend(report.error.as_deref().map(|error| fence("text", error)));
    blocks.extend(relations(report));
    let figures = report.neural.iter().flat_map(|neural| neural.lines());
    blocks.extend(
        figures.map(|(title, line)| format!("**{}{}:** {}", title[..1].to_uppercase(), &title[1..], span(&line))),
    );
    let efforts = report.search.iter().flat_map(|search| &search.strategies);
    blocks.extend(efforts.map(|effort| format!("**Sources:** {}", text::search::effort(effort))));
    blocks.extend(report.tests().map(|tests| format!("**Tests:** {}", tests.line())));
    blocks.extend(report.coverage.as_ref().map(|coverage| format!("**Coverage:** {}", text::coverage(coverage))));
    blocks.extend(report.mutation.as_ref().map(|mutation| format!("**Mutants:** {}", text::mutation(mutation))));
    if !report.warnings.is_empty() {
        let warnings = report.warnings.iter().take(MOST_WARNINGS).map(|warning| format!("warning: {warning}"));
        blocks.push(fence("text", &warnings.collect::<Vec<_>>().join("\n")));
    }
    findings(&mut blocks, report, replay);
    survivors(&mut blocks, report);
    blocks.push(format!("Id {} · seed {} · digest {}", span(&report.id), report.seed, span(&report.digest)));
    blocks.join("\n\n") + "\n"
}

fn relations(report: &Report) -> Option<String> {
    let has_scores = report.relations.iter().any(|relation| relation.killed.is_some());
    let mut columns = vec!["Held", "Violated", "Failed", "Skipped"];
    columns.extend(["Killed", "Score"].into_iter().filter(|_| has_scores));
    let mut rows =
        vec![format!("| Relation | {} |", columns.join(" | ")), format!("|---|{}", "--:|".repeat(columns.len()))];
    for relation in report.relations.iter().take(MOST_RELATIONS) {
        let counts = [relation.held, relation.violated, relation.failed, relation.skipped];
        let mut cells: Vec<_> = counts.into_iter().chain(relation.killed).map(thousands).collect();
        cells.extend(has_scores.then(|| relation.mutation_score.map_or("–".into(), percent)));
        // A bar ends the cell even inside a code span, and parsers differ on how one is escaped.
        rows.push(format!("| {} | {} |", span(&relation.name.replace('|', "¦")), cells.join(" | ")));
    }
    rows.extend(the_rest(report.relations.len(), MOST_RELATIONS, "relation").map(|rest| format!("\n{rest}")));
    (!report.relations.is_empty()).then(|| rows.join("\n"))
}

fn findings(blocks: &mut Vec<String>, report: &Report, replay: Replay<'_>) {
    blocks.extend((!report.findings.is_empty()).then(|| "### Findings".into()));
    for finding in report.findings_worst_first().into_iter().take(MOST_FINDINGS) {
        let mut page = Page::new(false);
        text::finding(&mut page, finding, report, &replay(&finding.id));
        blocks.push(fence("text", &page.finish()));
    }
    blocks.extend(the_rest(report.findings.len(), MOST_FINDINGS, "finding"));
}

fn survivors(blocks: &mut Vec<String>, report: &Report) {
    let Some(mutation) = report.mutation.as_ref().filter(|mutation| mutation.survived > 0) else { return };
    blocks.push("### Survivors".into());
    for mutant in mutation.survivors().take(MOST_SURVIVORS) {
        blocks.push(format!("{}: {}", span(&mutant.id), mutant.why.as_deref().unwrap_or_default()));
        blocks.push(fence("diff", &mutant.diff));
    }
    blocks.extend(the_rest(mutation.survived as usize, MOST_SURVIVORS, "survivor"));
}

fn the_rest(total: usize, listed: usize, noun: &str) -> Option<String> {
    let rest = total.checked_sub(listed).filter(|&rest| rest > 0)?;
    Some(format!("… and {}, in `report.html`.", counted(rest as u64, &format!("more {noun}"))))
}

/// More backticks than any run of them in `text`.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn span(text: &str) -> String {
    let text = clipped(&printable(text).replace('\n', "\\n"), NAME_BYTES);
    let (quote, padding) = (backticks(&text, 1), if text.is_empty() || text.contains('`') { " " } else { "" });
    format!("{quote}{padding}{text}{padding}{quote}")
}

fn fence(language: &str, text: &str) -> String {
    let text = clipped(printable(text).trim_end(), BLOCK_BYTES);
    let quote = backticks(&text, 3);
    format!("{quote}{language}\n{text}\n{quote}")
}
