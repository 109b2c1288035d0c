//! Hands a result over: compares it with a baseline, prints it, and writes the report files.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use morphgrid_engine::files;
use morphgrid_engine::text::printable;
use morphgrid_report::text::{self, Options, Replay};
use morphgrid_report::view::View;
use morphgrid_report::{Annex, Baseline, Exit, Report, State, formats};

use crate::campaign_file;
use crate::client::Client;
use crate::failure::{Failure, complain};
use crate::output;

const RESULT: &str = "result.json";
/// In the order in which they are written, which puts first what can least be spared.
const FILES: [&str; 7] = [RESULT, "report.txt", "junit.xml", "summary.md", "mutation.json", "lcov.info", "report.html"];

/// A folder of reports stands for the result in it.
pub fn result_file(given: &Path) -> PathBuf {
    if given.is_dir() { given.join(RESULT) } else { given.into() }
}
/// For the covered files that are not on this machine as they ran.
const COPIES: &str = "covered-sources";
/// For the files that show findings without morphgrid.
const FINDINGS: &str = "findings";

#[derive(Args)]
pub struct Reports {
    /// Also write the report files into this folder: JSON, text, HTML, JUnit, Markdown, LCOV, Stryker's format,
    /// and findings as files of their own
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Fail only on findings that this earlier result lacks, or has clearly less often
    #[arg(long, value_name = "OLD_RESULT")]
    pub baseline: Option<PathBuf>,
}

impl Reports {
    fn baseline_file(&self) -> Option<PathBuf> {
        self.baseline.as_deref().map(result_file)
    }

    /// These never travel with a campaign. The files are named too, as `--out` may be the campaign's own folder.
    pub fn own_paths(&self) -> Vec<PathBuf> {
        let written =
            self.out.iter().flat_map(|out| FILES.iter().chain([&COPIES, &FINDINGS]).map(|name| out.join(name)));
        written.chain(self.out.clone()).chain(self.baseline_file()).collect()
    }

    /// Fails before any work is done, and not after.
    pub fn prepare(&self, as_json: bool) -> Result<Delivery, Failure> {
        let baseline = self.baseline_file().map(|path| {
            let wrong = |why| Failure::wrong(format!("cannot use {} as the baseline: {why}", path.display()));
            let saved = fs::read(&path).map_err(|error| wrong(error.to_string()))?;
            Baseline::read(&saved).map(Arc::new).map_err(|why| wrong(format!("it is no result of morphgrid ({why})")))
        });
        let baseline = baseline.transpose()?;
        if let Some(out) = &self.out {
            fs::create_dir_all(out)
                .map_err(|error| Failure::wrong(format!("cannot make the folder {}: {error}", out.display())))?;
        }
        let baseline_file = self.baseline_file().and_then(|path| path.canonicalize().ok());
        Ok(Delivery { as_json, out: self.out.clone(), baseline, baseline_file })
    }
}

pub struct Delivery {
    as_json: bool,
    out: Option<PathBuf>,
    pub baseline: Option<Arc<Baseline>>,
    baseline_file: Option<PathBuf>,
}

pub struct Fetched {
    pub report: Report,
    annex: Annex,
}

impl Delivery {
    pub async fn fetch(&self, client: &mut Client, id: &str) -> Result<Fetched, Failure> {
        let (mut report, mut annex) = (client.report(id).await?, Annex::default());
        self.baseline.as_ref().inspect(|baseline| report.compare_with(baseline));
        if self.out.is_some() {
            match client.annex(id).await {
                Ok(fetched) => annex = fetched,
                Err(failure) => output::warn(&format!("the report files will lack source code and plots: {failure}")),
            }
        }
        Ok(Fetched { report, annex })
    }

    /// Or else the files of an earlier run would pass for this one's.
    pub fn record(&self, failure: &Failure, campaign: &Path) {
        let state = match failure.exit {
            Exit::Wrong => State::Invalid,
            Exit::Interrupted => State::Interrupted,
            _ => State::Failed,
        };
        // Its own name may be what could not be read, and `.` would say nothing.
        let shown = campaign_file::locate(campaign).map_or_else(|_| campaign.to_owned(), |(_, shown)| shown);
        let report = &Report::of_a_failure(
            &shown.strip_prefix(".").unwrap_or(&shown).to_string_lossy(),
            state,
            &failure.to_string(),
        );
        let view = View { report, annex: &Annex::default(), replay: &|_| String::new() };
        // The failure itself is what the user must hear of.
        let _ = self.out.as_ref().map(|out| self.write_files(out, &view, campaign));
    }

    /// `folder` is where the campaign's files may be on this machine.
    pub fn deliver(&self, Fetched { report, annex }: &Fetched, folder: &Path, replay: Replay<'_>) -> Exit {
        if self.as_json {
            output::print_json(report);
        } else if report.state != State::Invalid {
            output::print(&text::render(
                report,
                &Options { colour: console::colors_enabled(), in_full: false, replay },
            ));
        }
        report.error.as_deref().map(complain);
        if let Some(out) = &self.out
            && let Err(error) = self.write_files(out, &View { report, annex, replay }, folder)
        {
            complain(&format!("cannot write the report files in {}: {error}", out.display()));
            return Exit::Broken;
        }
        report.exit()
    }

    /// All are written every time, so that none is left over from another run. Only a whole result replaces the baseline.
    fn write_files(&self, out: &Path, view: &View<'_>, folder: &Path) -> io::Result<()> {
        let View { report, annex, replay } = *view;
        let contents: [&dyn Fn() -> io::Result<Vec<u8>>; FILES.len()] = [
            &|| Ok(output::pretty(report).into()),
            &|| {
                let error = report.error.as_ref().map(|error| format!("error: {}\n", printable(error)));
                let text = text::render(report, &Options { colour: false, in_full: true, replay });
                Ok((text + &error.unwrap_or_default()).into())
            },
            &|| Ok(formats::junit(report, replay)),
            &|| Ok(formats::markdown(report, replay).into()),
            &|| Ok(formats::stryker(report, annex)),
            &|| {
                let places = places_of_sources(view, folder, out)?;
                Ok(formats::lcov(report, |path| places[path].to_string_lossy().into_owned()).into())
            },
            &|| Ok(view.html().into()),
        ];
        let spared = self.baseline_file.as_ref().filter(|_| report.state != State::Finished);
        let mut files = FILES.iter().map(|name| out.join(name)).zip(contents);
        files.try_for_each(|(path, contents)| match spared {
            Some(spared) if path.canonicalize().is_ok_and(|real| real == *spared) => Ok(()),
            _ => fs::write(path, contents()?),
        })?;
        write_findings(&out.join(FINDINGS), report)
    }
}

/// Those of earlier runs stay, as a person may be working on one. A result is data, so its names must lead nowhere.
fn write_findings(folder: &Path, report: &Report) -> io::Result<()> {
    let texts = report.findings.iter().flat_map(|it| &it.files).map(|(name, text)| (name.clone(), text.as_bytes()));
    for (name, contents) in texts.chain(report.findings.iter().filter_map(|finding| report.input_file_of(finding))) {
        fs::create_dir_all(folder)?;
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ".-".contains(letter);
        fs::write(folder.join(name.trim_start_matches('.').replace(|letter| !is_plain(letter), "_")), contents)?;
    }
    Ok(())
}

/// Readers of `lcov.info` open the files that it names, which must be those that ran.
fn places_of_sources<'a>(view: &View<'a>, folder: &Path, out: &Path) -> io::Result<BTreeMap<&'a str, PathBuf>> {
    let mut places = BTreeMap::new();
    for file in view.report.coverage.iter().flat_map(|coverage| &coverage.files) {
        let (mut place, as_it_ran) = (folder.join(&file.path), view.annex.sources.get(&file.path));
        let is_here = |source: &String| {
            place.is_file() && fs::read(&place).is_ok_and(|here| morphgrid_engine::text::decode(&here) == *source)
        };
        if let Some(source) = as_it_ran.filter(|&source| !is_here(source) || file.path.contains(char::is_control)) {
            // No `..` or leading `/` may lead out of the folder.
            let inside = files::resolve("", &file.path.replace("../", "__/").replace(char::is_control, "_"));
            place = out.join(COPIES).join(inside);
            place.parent().map(fs::create_dir_all).transpose()?;
            fs::write(&place, source)?;
        }
        places.insert(file.path.as_str(), place.canonicalize().or_else(|_| std::path::absolute(&place))?);
    }
    Ok(places)
}
