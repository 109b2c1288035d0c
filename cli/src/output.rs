//! What goes to standard output, standard error and `--out`.

use std::fs;
use std::io::Write;
use std::path::Path;

use morphgrid_report::text::{self, Options, Page};
use morphgrid_report::{Exit, Report, State};
use serde::Serialize;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::arguments::Common;
use crate::failure::{Failure, complain};

/// A reader that has left, such as `head`, is no error.
pub fn print(text: &str) {
    let mut stdout = std::io::stdout().lock();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

pub fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// For the commands that run as servers.
pub fn log_to_stderr() {
    let ours_and_warnings = Targets::new().with_target("morphgrid", Level::INFO).with_default(Level::WARN);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry().with(lines).with(ours_and_warnings).init();
}

fn pretty(document: &impl Serialize) -> String {
    serde_json::to_string_pretty(document).expect("our documents have string keys only") + "\n"
}

pub fn print_json(document: &impl Serialize) {
    print(&pretty(document));
}

pub fn page() -> Page {
    Page::new(console::colors_enabled())
}

/// Quoted for a shell, if need be.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), Into::into)
}

/// Fails before any work is done, and not after.
pub fn prepare_folder(out: Option<&Path>) -> Result<(), Failure> {
    out.map_or(Ok(()), |out| {
        fs::create_dir_all(out)
            .map_err(|error| Failure::wrong(format!("cannot make the folder {}: {error}", out.display())))
    })
}

/// Prints a result, and writes its files. `replay` gives the command for a finding's id.
pub fn deliver(report: &Report, common: &Common, out: Option<&Path>, replay: &dyn Fn(&str) -> String) -> Exit {
    if common.json {
        print_json(report);
    } else if report.state != State::Invalid {
        print(&text::render(report, &Options { colour: console::colors_enabled(), in_full: false, replay }));
    }
    report.error.as_deref().map(complain);
    if let Some(out) = out {
        let in_full = text::render(report, &Options { colour: false, in_full: true, replay });
        if let Err(error) =
            fs::write(out.join("result.json"), pretty(report)).and_then(|()| fs::write(out.join("report.txt"), in_full))
        {
            complain(&format!("cannot write the report files in {}: {error}", out.display()));
            return Exit::Broken;
        }
    }
    report.exit()
}
