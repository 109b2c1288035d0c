//! `completions` and `schema`: what shells and editors need in order to complete commands and campaigns.

use clap::CommandFactory;
use clap::builder::PossibleValuesParser;
use clap_complete::Shell;
use morphgrid_report::Exit;

use crate::arguments::{Arguments, Common};
use crate::{output, templates};

/// A test holds its keys and choices to those that the campaign's reader takes.
pub const SCHEMA: &str = include_str!("../../campaign.schema.json");

pub fn schema() -> Exit {
    output::print(SCHEMA);
    Exit::Passed
}

pub fn completions(shell: Shell, common: &Common) -> Exit {
    // The real argument also takes a folder, and so has no fixed choices.
    let offer_templates = |init: clap::Command| {
        init.mut_args(|argument| match argument.get_id().as_str() {
            "template" => argument.value_parser(PossibleValuesParser::new(templates::names())),
            _ => argument,
        })
    };
    let (mut command, mut script) = (Arguments::command().mut_subcommand("init", offer_templates), Vec::new());
    clap_complete::generate(shell, &mut command, "morphgrid", &mut script);
    let script = String::from_utf8_lossy(&script);
    if common.json {
        output::print_json(&serde_json::json!({"shell": shell.to_string(), "script": script}));
    } else {
        output::print(&script);
    }
    Exit::Passed
}
