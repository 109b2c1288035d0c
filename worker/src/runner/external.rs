//! The tasks of a campaign that runs another tool.

use std::time::Instant;

use morphgrid_engine::area::Area;
use morphgrid_engine::campaign::ExternalSpec;
use morphgrid_engine::external::{ExternalPlan, SHARD};
use morphgrid_engine::host::Halt;
use morphgrid_engine::tally::Tally;
use morphgrid_engine::task::{Done, Plan, Task};
use morphgrid_external::{Paths, Shard};

use super::bench::Bench;

pub(super) fn run(spec: &ExternalSpec, task: &Task, bench: &Bench) -> Result<Done, Halt> {
    match task {
        Task::Prepare => Ok(Done::Planned(Box::new(plan(spec, bench)?))),
        Task::Shard(shard) => {
            let (index, began) = (shard.area.sources.start, Instant::now());
            let tally = run_shard(spec, index, bench)?;
            Ok(Done::Tallied {
                area: Area { sources: index..index + 1, ..shard.area.clone() },
                tally,
                took: began.elapsed(),
            })
        }
        other => Err(Halt::Unusable(format!("[external] runs another tool, so there is nothing to {}", other.kind()))),
    }
}

fn plan(spec: &ExternalSpec, bench: &Bench) -> Result<Plan, Halt> {
    let campaign = &bench.supplies.campaign;
    bench.launcher.programs(&bench.built.original, Vec::new(), &spec.program.place).require(&spec.program.value)?;
    Ok(Plan {
        name: campaign.name.clone(),
        seed: campaign.seed,
        count: campaign.sources.count.unwrap_or(spec.shards),
        budget: campaign.budget,
        packages: bench.launcher.packages(),
        save: campaign.sources.save.as_ref().map(|name| name.value.clone()),
        external: Some(ExternalPlan {
            shards: spec.shards,
            has_tests: !spec.junit.is_empty(),
            has_coverage: !spec.lcov.is_empty(),
            has_mutants: spec.has_mutants(),
            min_score: spec.min_score,
        }),
        ..Plan::default()
    })
}

/// Tools leave state in their folder, such as `.coverage`, so each shard has a copy that no other sees.
fn run_shard(spec: &ExternalSpec, index: u64, bench: &Bench) -> Result<Tally, Halt> {
    let (supplies, (_home, copy)) = (&*bench.supplies, bench.passing_copy()?);
    let programs_with = |variables| bench.launcher.programs(&copy, variables, &spec.program.place);
    let roots = [&*copy.root, &*bench.built.original.root];
    let paths = Paths::new(supplies.tree.as_ref(), &roots, supplies.environment.home.as_deref());
    let tally = Shard { campaign: &supplies.campaign, spec, index, paths }.run(programs_with)?;
    let broken = tally.findings().map(|found| found.finding.witness());
    let broken = broken.filter(|it| it.class.as_deref() == Some(SHARD));
    programs_with(Vec::new()).rule_out_the_disk(&String::from_iter(broken.filter_map(|it| it.message.as_deref())))?;
    Ok(tally)
}
