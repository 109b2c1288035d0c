//! `check`: everything that `run` would find wrong with a campaign, and a first look at its groups.

use morphgrid_engine::task::{Done, Task};
use morphgrid_report::Exit;
use morphgrid_report::text::{Tone, counted};
use serde_json::json;

use super::external;
use super::shown::ShownGroup;
use crate::arguments::{Check, Common};
use crate::failure::Failure;
use crate::{data, embedded, output, upload};

const SHOWN_FOR_EACH_RELATION: usize = 2;
const VALUE_WIDTH: usize = 200;

pub async fn check(arguments: &Check, common: &Common) -> Result<Exit, Failure> {
    let data = data::folder(common)?;
    let secrets = common.security.secrets();
    let own: Vec<_> = secrets.iter().map(AsRef::as_ref).collect();
    let gathered =
        upload::gather(&arguments.selection.campaign, arguments.size.after(&arguments.selection), &data, &own)?;
    if gathered.campaign.external.is_some() {
        return external::check(gathered, &arguments.access, common).await;
    }
    let done =
        embedded::run_tasks(&gathered, &data, &arguments.access, &secrets, [Task::Prepare, Task::Sample]).await?;
    let Ok([Done::Planned(plan), Done::Shown(shown)]) = <[Done; 2]>::try_from(done) else {
        return Err(Failure::answer_to_another_task());
    };
    let groups: Vec<_> = shown.into_iter().map(|shown| ShownGroup::new(shown, &gathered.campaign)).collect();

    // A handful of groups cannot tell whether a relation is over a share that it allows.
    let allows_some = |group: &ShownGroup| {
        plan.relations.iter().any(|relation| Some(&relation.name) == group.relation.as_ref() && relation.allow > 0.0)
    };
    let wrong = groups
        .iter()
        .filter(|group| group.verdict == "failed" || (group.verdict == "violated" && !allows_some(group)))
        .count() as u64;
    let checked = groups.iter().filter(|group| group.verdict != "skipped").count() as u64;

    let (mut page, mut picked) = (output::page(), Vec::new());
    for of_relation in groups.chunk_by(|a, b| a.relation == b.relation) {
        let mut telling: Vec<_> = of_relation.iter().collect();
        telling.sort_by_key(|group| {
            ["failed", "violated", "held", "skipped"].iter().position(|verdict| *verdict == group.verdict)
        });
        telling.iter().take(SHOWN_FOR_EACH_RELATION).for_each(|group| group.write(&mut page, VALUE_WIDTH));
        if telling[0].verdict == "skipped" {
            let name = telling[0].relation.as_deref().unwrap_or("the target");
            page.line([
                (Tone::Wary, "warning: "),
                (Tone::Plain, format!("{name} skipped all {} tried", counted(telling.len() as u64, "group")).as_str()),
            ]);
            page.gap();
        }
        picked.extend(telling.into_iter().take(5));
    }

    let warnings = Vec::from_iter(plan.study.iter().flat_map(|study| &study.warnings).chain(&plan.warnings));
    for warning in &warnings {
        page.line([(Tone::Wary, "warning: "), (Tone::Plain, warning.as_str())]);
    }
    let unit = if plan.rounds().is_some() { "group" } else { "source" };
    let mut size = vec![counted(plan.relations.len() as u64, "relation"), counted(plan.count, unit)];
    size.extend(plan.mutation.as_ref().map(|mutation| counted(mutation.mutants.len() as u64, "mutant")));
    let (exit, tone, summary) = match (checked, wrong) {
        (0, _) => (Exit::Wrong, Tone::Bad, "every group that was tried was skipped".to_owned()),
        (_, 0) => (Exit::Passed, Tone::Good, format!("nothing is wrong in the {} tried", counted(checked, "group"))),
        _ => (Exit::Found, Tone::Bad, format!("{wrong} of the {} tried went wrong", counted(checked, "group"))),
    };
    page.line([
        (Tone::Strong, plan.name.as_str()),
        (Tone::Plain, &format!(" is valid, with {} · ", size.join(", "))),
        (tone, &summary),
    ]);
    if common.json {
        let (name, count, mutants) = (&plan.name, plan.count, plan.mutants().len());
        output::print_json(
            &json!({"name": name, "count": count, "mutants": mutants, "groups": picked, "warnings": warnings}),
        );
    } else {
        output::print(&page.finish());
    }
    Ok(exit)
}
