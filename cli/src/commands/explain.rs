//! `explain`: the lines that a finding points to, and the single mutants that would mend it.

use std::collections::BTreeSet;

use morphgrid_engine::explain::{self, Explanation, Repair, Suspect};
use morphgrid_engine::task::{Done, Task};
use morphgrid_engine::text;
use morphgrid_mutation::Language;
use morphgrid_report::text::{Page, Tone, counted, thousands};
use morphgrid_report::{Exit, Finding};
use serde_json::json;

use super::saved::{gather_as_for, sought, witness};
use crate::arguments::{self, Common, Selection};
use crate::failure::Failure;
use crate::upload::Gathered;
use crate::{data, embedded, output};

const LINES_SHOWN: usize = 10;
const REPAIRS_SHOWN: usize = 5;

pub async fn explain(arguments: &arguments::Explain, common: &Common) -> Result<Exit, Failure> {
    let (arguments::Explain { replay, of, count }, data) = (arguments, data::folder(common)?);
    let (finding, report) = sought(replay, &data)?;
    if report.external.is_some() {
        return Err(Failure::wrong(
            "the finding is another tool's, and `explain` traces only the groups of a [target]",
        ));
    }
    let as_it_is = gather_as_for(&report, &replay.selection, common, &data)?;
    let mut selection = Selection { campaign: replay.selection.campaign.clone(), set: replay.selection.set.clone() };
    selection.set.extend(settings_to_trace(of, &as_it_is)?);
    let (gathered, secrets) = (gather_as_for(&report, &selection, common, &data)?, common.security.secrets());
    let task = explain::Explain {
        finding: finding.id.clone(),
        witness: witness(&finding, &gathered.campaign)?,
        count: *count,
    };
    let Some(Done::Explained(explanation)) =
        embedded::run_tasks(&gathered, &data, &replay.access, &secrets, [Task::Explain(task)]).await?.pop()
    else {
        return Err(Failure::answer_to_another_task());
    };
    explanation.warnings.iter().for_each(|warning| output::warn(warning));
    if explanation.failing == 0 {
        return Err(Failure::wrong(format!(
            "finding {} does not come back, so there is nothing to explain; `replay` shows its group",
            finding.id
        )));
    }
    let shown = Shown { finding: &finding, explanation: &explanation, gathered: &gathered };
    if common.json {
        output::print_json(&shown.json())
    } else {
        output::print(&shown.text())
    }
    Ok(Exit::Passed)
}

/// Makes the files to look in those of `[mutants] of`, and of `[coverage] of` if there is one.
fn settings_to_trace(named: &[String], Gathered { campaign, upload, .. }: &Gathered) -> Result<Vec<String>, Failure> {
    let own =
        campaign.mutants.iter().flat_map(|mutants| &mutants.of).chain(&campaign.coverage).map(|it| it.value.clone());
    let is_of_the_target = |path: &&String| match campaign.target.build {
        Some(_) => Language::is_compiled(path),
        None => Language::of(path) == Some(Language::Python) && campaign.target.function().is_some(),
    };
    let hooks: Vec<_> = campaign.hooks().map(|(_, it)| it.value.file()).collect();
    let module = campaign.target.function().map(|it| it.value.file());
    let overlays: Vec<_> =
        campaign.mutants.iter().flat_map(|it| &it.overlays).flat_map(|it| upload.find_folders(it)).flatten().collect();
    let found = upload.files.iter().map(|file| &file.path).filter(is_of_the_target);
    let found = found
        .filter(|path| overlays.iter().all(|folder| !path.starts_with(&format!("{folder}/"))))
        .map(|path| upload.as_written(path));
    let found = found.filter(|path| !hooks.contains(path) || module.as_ref() == Some(path));
    let choices = [BTreeSet::from_iter(named.iter().cloned()), own.collect(), found.collect()];
    let Some(files) = choices.into_iter().find(|files| !files.is_empty()).filter(|_| !campaign.relations.is_empty())
    else {
        return Err(Failure::wrong(
            "explain needs a relation, and the target's source files: Python files of a `python` target, or C, C++ or Rust files with a `build`. Name them with --of",
        ));
    };
    let files = json!(files);
    let coverage = (!campaign.coverage.is_empty()).then(|| format!("coverage.of={files}"));
    Ok([format!("mutants={{of={files}, since='', schemata=true, equivalence='none'}}")]
        .into_iter()
        .chain(coverage)
        .collect())
}

struct Shown<'a> {
    finding: &'a Finding,
    explanation: &'a Explanation,
    gathered: &'a Gathered,
}

impl Shown<'_> {
    fn source_of(&self, Suspect { file, line, .. }: &Suspect) -> String {
        let source = std::fs::read(self.gathered.file.with_file_name(file)).unwrap_or_default();
        text::decode(&source).lines().nth(*line as usize - 1).unwrap_or_default().trim().to_owned()
    }

    /// Those that keep the outputs of held groups, and those that change at most half of them.
    fn repairs(&self) -> (Vec<&Repair>, Vec<&Repair>) {
        let plausible = self.explanation.repairs.iter().filter(|it| 2 * it.changed_groups <= it.held_groups);
        plausible.partition(|repair| repair.changed_groups == 0)
    }

    fn json(&self) -> serde_json::Value {
        let Explanation { failing, held, lines, mutants_tried, .. } = self.explanation;
        let repair = |Repair { mutant, fresh_groups, held_groups, changed_groups }: &Repair| {
            json!({
                "id": mutant.id, "file": self.gathered.upload.as_written(&mutant.spot.path), "line": mutant.spot.start.0,
                "diff": mutant.diff, "fresh_groups": fresh_groups, "held_groups": held_groups, "changed_groups": changed_groups,
            })
        };
        let lines = Vec::from_iter(lines.iter().map(|suspect| {
            let mut line = json!(suspect);
            line["score"] = suspect.score().into();
            line
        }));
        let (repairs, near) = self.repairs();
        let [repairs, near] = [repairs, near].map(|them| Vec::from_iter(them.into_iter().map(repair)));
        json!({
            "finding": self.finding.id, "relation": self.finding.relation, "failing": failing, "held": held, "lines": lines,
            "mutants_tried": mutants_tried, "repairs": repairs, "near_repairs": near,
        })
    }

    fn text(&self) -> String {
        let (mut page, Explanation { failing, held, lines, mutants_tried, .. }) = (output::page(), self.explanation);
        let title = format!("{} in {}", self.finding.kind, self.finding.relation.as_deref().unwrap_or_default());
        page.line([
            (Tone::Strong, title.as_str()),
            (Tone::Faint, &format!(" · {} against {} that held", counted(*failing, "failing group"), thousands(*held))),
        ]);
        page.gap();
        let rows = lines.iter().take(LINES_SHOWN).map(|suspect| {
            let figures = [
                format!("{:.2}", suspect.score()),
                format!("{:.2}", suspect.suspicion),
                thousands(suspect.failing),
                thousands(suspect.held),
                format!("{:.2}", suspect.repair),
            ];
            let place = [
                (Tone::Strong, format!("{}:{}", suspect.file, suspect.line)),
                (Tone::Plain, text::clipped(&self.source_of(suspect), 70)),
            ];
            place.into_iter().chain(figures.map(|figure| (Tone::Plain, figure))).collect()
        });
        match lines.is_empty() {
            true => page.line([(
                Tone::Wary,
                "The failing groups run no line of these files, or end their process before that is known.",
            )]),
            false => page.table(
                &["line", "", "score", "suspicion", "failing", "held", "repair"],
                2,
                &rows.collect::<Vec<_>>(),
            ),
        }
        page.gap();
        let (repairs, near) = self.repairs();
        repairs.iter().chain(&near).take(REPAIRS_SHOWN).for_each(|it| repair(&mut page, it));
        let more = if repairs.len() + near.len() > REPAIRS_SHOWN { "; --json has them all" } else { "" };
        let found = format!(
            "{} and {} among {}{more}.",
            counted(repairs.len() as u64, "repair"),
            counted(near.len() as u64, "near repair"),
            counted(*mutants_tried, "mutant")
        );
        let caution = if repairs.is_empty() && near.is_empty() {
            ""
        } else {
            " Each is a hint: relations can hold for a wrong program."
        };
        page.line([(Tone::Plain, found.as_str()), (Tone::Faint, caution)]);
        page.finish()
    }
}

fn repair(page: &mut Page, Repair { mutant, fresh_groups, held_groups, changed_groups }: &Repair) {
    let (title, outputs) = match changed_groups {
        0 => ("repair ", format!("{} keep their outputs", counted(*held_groups, "held group"))),
        _ => (
            "near repair ",
            format!("{} of {} change their outputs", thousands(*changed_groups), counted(*held_groups, "held group")),
        ),
    };
    let evidence = format!(" · {} hold · {outputs}", counted(*fresh_groups, "fresh group"));
    page.line([(Tone::Good, title), (Tone::Strong, &mutant.id), (Tone::Faint, &evidence)]);
    page.diff(&mutant.diff);
    page.gap();
}
