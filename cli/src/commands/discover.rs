//! `discover`: a campaign that ends with relations, and not with verdicts.

use std::path::PathBuf;

use clap::{Args, value_parser};
use morphgrid_report::text::render_discovered;
use morphgrid_report::{Exit, State};

use super::run::run_quietly;
use crate::arguments::Common;
use crate::failure::Failure;
use crate::output;
use crate::site::Site;

#[derive(Args)]
pub struct Arguments {
    /// A folder that holds campaign.toml, or a .toml file; it needs only [target] and [sources]
    campaign: PathBuf,
    /// Set any campaign key, as in --set 'mutants.of=["f.py"]' (repeatable)
    #[arg(long, value_name = "KEY=TOML_VALUE")]
    set: Vec<String>,
    /// Use this seed in place of the campaign's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Check each candidate on so many random sources, and on a third as many boundary cases [default: 3000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(100..=1_000_000))]
    cases: Option<u64>,
    /// Look for composites of the campaign's relations that kill its mutants in fewer runs
    #[arg(long, conflicts_with = "cases")]
    compose: bool,
    #[command(flatten)]
    site: Site,
}

pub async fn discover(arguments: &Arguments, common: &Common) -> Result<Exit, Failure> {
    let mut overrides = arguments.set.clone();
    overrides.extend(arguments.seed.map(|seed| format!("seed={seed}")));
    overrides.extend(arguments.cases.map(|cases| format!("discover.cases={cases}")));
    overrides.push(format!("discover.compose={}", arguments.compose));
    let report = run_quietly(&arguments.campaign, overrides, &arguments.site, common).await?;
    let Some(discovered) = &report.discovered else {
        let ended = report.ended_by.as_ref().map(|budget| format!("its {budget} budget ran out first"));
        let why = report.error.clone().or(ended).unwrap_or_else(|| format!("the campaign is {}", report.state.name()));
        return Err(if matches!(report.state, State::Invalid | State::Finished) {
            Failure::wrong(why)
        } else {
            Failure::broken(why)
        });
    };
    match common.json {
        true => output::print_json(discovered),
        false => output::print(&render_discovered(discovered)),
    }
    Ok(Exit::Passed)
}
