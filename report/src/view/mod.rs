//! A result as the page in `web/` shows it, live or in `report.html`.
//!
//! The page asks for JSON in named parts, so that it reads only what is on screen. Their layout is private. Values
//! are written out here, since JavaScript would round large integers and take `1.0` for `1`.

mod analysis;
mod code;
mod findings;
mod marks;
mod page;
mod picture;

use morphgrid_engine::strategy::Summary;
use serde_json::{Value as Json, json};

pub use page::{LIVE_POLICY, live_page};

use crate::text::{Replay, Tone, asides, comparison, search};
use crate::{Annex, Exit, Report};

pub struct View<'a> {
    pub report: &'a Report,
    pub annex: &'a Annex,
    pub replay: Replay<'a>,
}

impl View<'_> {
    pub fn part(&self, name: &str) -> Option<Vec<u8>> {
        let finding = |id: &str| self.report.findings.iter().find(|finding| finding.id == id);
        let json = match name.splitn(4, '/').collect::<Vec<_>>()[..] {
            ["summary"] => self.summary(),
            ["findings", id] => findings::shown(self, finding(id)?).0,
            ["values", id, example, value] => findings::whole(finding(id)?, example.parse().ok()?, value)?,
            ["analysis"] => analysis::shown(self.report.analysis.as_ref()?),
            ["mutants"] => return Some(code::kill_table(self.report)),
            ["mutants", chunk] => code::mutant_details(self.report, chunk.parse().ok()?)?,
            ["files", position] => code::files(self.report).get(position.parse::<usize>().ok()?)?.shown(self.annex),
            _ => return None,
        };
        Some(json.to_string().into_bytes())
    }

    fn summary(&self) -> Json {
        let Self { report, annex, .. } = *self;
        let (tone, word) = report.conclusion();
        // Beside a list of states, "failed" would mean that the machines did.
        let word = if report.exit() == Exit::Found { "checks failed" } else { word };
        let tone = match tone {
            Tone::Good => "good",
            Tone::Bad => "bad",
            _ => "wary",
        };
        let relations = report.relations.iter().map(|relation| {
            let mut shown = json!(relation);
            shown["is_over_allowance"] = relation.is_over_its_allowance().into();
            shown
        });
        let findings = report.findings_worst_first().into_iter().map(|finding| findings::listed(report, finding));
        let mutation = report.mutation.as_ref().map(|it| {
            json!({
                "total": it.total, "valid": it.valid(), "killed": it.killed, "survived": it.survived,
                "score": it.score, "min_score": it.min_score, "mode": it.mode, "asides": asides(it),
            })
        });
        json!({
            "id": report.id, "name": report.name, "seed": report.seed.to_string(), "digest": report.digest,
            "state": report.state, "verdict": word, "tone": tone, "error": report.error,
            "seconds": report.seconds, "count": report.count, "ended_by": report.ended_by,
            "checks": report.checks(), "unfinished": report.unfinished,
            "unit": report.unit(),
            "tests": report.tests().map(|it| json!({"passed": it.passed, "failed": it.failed, "skipped": it.skipped})),
            "relations": Json::from_iter(relations),
            "findings": Json::from_iter(findings),
            "coverage": report.coverage.as_ref().filter(|it| it.criteria.is_empty()).map(|it| json!({"lines": it.lines, "branches": it.branches})),
            "criteria": report.coverage.as_ref().map_or(&[][..], |it| &it.criteria),
            "neural": report.neural.as_ref().map(|it| json!({
                "sources": it.sources, "failing_sources": it.failing_sources, "guided": it.guided, "lines": it.lines(),
            })),
            "selection": report.selection,
            "search": report.search.as_ref().map(searched),
            "mutation": mutation, "has_analysis": report.analysis.is_some(),
            "files": Json::from_iter(code::files(report).iter().map(code::File::listed)),
            "baseline": report.baseline.as_ref().map(comparison),
            "executions": report.executions, "warnings": report.warnings, "overrides": report.overrides,
            "packages": report.packages, "python": report.python,
            "history": annex.history,
        })
    }
}

fn searched(summary: &Summary) -> Json {
    const MOST_LISTED: usize = 100;
    let listed = summary.unreached.iter().filter(|branch| branch.level.is_some()).take(MOST_LISTED).map(|branch| {
        json!({
            "file": branch.file, "line": branch.line, "condition": branch.condition, "outcome": branch.outcome,
            "infeasible": branch.infeasible, "nearest": search::nearest(branch),
        })
    });
    let efforts = Json::from_iter(summary.strategies.iter().map(search::effort));
    json!({"efforts": efforts, "unreached": Json::from_iter(listed), "total": summary.unreached.len()})
}
