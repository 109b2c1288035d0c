//! `corpus`: lists, imports, exports, minimises and deletes named corpora, on a cluster or here.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use bytesize::ByteSize;
use clap::{Args, Subcommand};
use morphgrid_engine::campaign::Encoding;
use morphgrid_engine::corpus::{self, Corpus, MAX_CASE_BYTES};
use morphgrid_engine::sources::{read_case, read_cases};
use morphgrid_engine::value::Value;
use morphgrid_report::text::{Tone, counted, thousands};
use morphgrid_report::{Exit, State};
use serde_json::json;

use super::follow::print_table;
use super::run::run_quietly;
use crate::arguments::{Common, Selection};
use crate::client::Client;
use crate::failure::Failure;
use crate::site::Site;
use crate::{campaign_file, data, embedded, output};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Show every corpus and its size (the default)
    List,
    /// Add cases to a corpus, which is made if it is new
    Import {
        #[arg(value_parser = parse_name)]
        name: String,
        /// Files of cases, as `[sources] file` reads them, or folders of files that are one case each
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        /// Take each file as one case of bytes
        #[arg(long)]
        bytes: bool,
    },
    /// Write a corpus as JSON Lines
    Export {
        #[arg(value_parser = parse_name)]
        name: String,
        /// A new file [default: standard output]
        file: Option<PathBuf>,
    },
    /// Keep only the shortest cases that cover, kill and fail all that the whole corpus does in a campaign
    #[command(alias = "minimize")]
    Minimise {
        #[arg(value_parser = parse_name)]
        name: String,
        #[command(flatten)]
        selection: Selection,
        /// Add them to this corpus, and leave the first as it is
        #[arg(long, value_name = "NAME", value_parser = parse_name)]
        into: Option<String>,
        #[command(flatten)]
        site: Box<Site>,
    },
    /// Remove a corpus; campaigns that have used it keep their copy
    Delete {
        #[arg(value_parser = parse_name)]
        name: String,
    },
}

fn parse_name(name: &str) -> Result<String, String> {
    corpus::check_name(name).map(|()| name.into())
}

pub async fn corpus(arguments: &Arguments, common: &Common) -> Result<Exit, Failure> {
    let mut client = match common.coordinator.is_empty() {
        true => embedded::for_corpora(&data::folder(common)?).await?,
        false => Client::connect(common).await?,
    };
    let (document, line) = match arguments.action.as_ref().unwrap_or(&Action::List) {
        Action::List => return list(&mut client, common).await,
        Action::Import { name, paths, bytes } => {
            let mut read = Corpus::default();
            paths
                .iter()
                .try_for_each(|path| cases_at(path, *bytes).map(|cases| read.add(cases.into_iter().collect())))?;
            read.check_size().map_err(Failure::wrong)?;
            let cases = client.change_corpus(name, &read, &Corpus::default()).await?;
            let line =
                format!("Read {}; {name} now has {}.", counted(read.len() as u64, "distinct case"), thousands(cases));
            (json!({"name": name, "read": read.len(), "cases": cases}), line)
        }
        Action::Export { name, file: None } => {
            let corpus = client.corpus(name).await?;
            match common.json {
                true => output::print_json(&Vec::from_iter(corpus.cases())),
                false => output::print(&String::from_utf8_lossy(&corpus.write())),
            }
            return Ok(Exit::Passed);
        }
        Action::Export { name, file: Some(file) } => {
            let corpus = client.corpus(name).await?;
            if file.exists() {
                return Err(Failure::wrong(format!("{} is there already; name a new file", file.display())));
            }
            fs::File::create_new(file)
                .and_then(|mut made| io::Write::write_all(&mut made, &corpus.write()))
                .map_err(|error| Failure::wrong(format!("cannot write {}: {error}", file.display())))?;
            let line = format!("Wrote {} to {}.", counted(corpus.len() as u64, "case"), file.display());
            (json!({"name": name, "cases": corpus.len()}), line)
        }
        Action::Minimise { name, selection, into, site } => {
            let mut all = client.corpus(name).await?;
            let (before, mut kept) =
                (all.len(), worth_keeping(&all, name, selection, site, &mut client, common).await?);
            kept.keep_those_in(&all);
            if kept.is_empty() {
                return Err(Failure::wrong(format!(
                    "no case of {name} covers, kills or fails anything in this campaign, so it is left as it is; add [coverage] or [mutants]"
                )));
            }
            all.remove(&kept);
            let (target, removed) =
                into.as_ref().filter(|it| *it != name).map_or((name, all), |into| (into, Corpus::default()));
            client.change_corpus(target, &kept, &removed).await?;
            let line =
                format!("Kept {} of {} in {target}.", thousands(kept.len() as u64), counted(before as u64, "case"));
            (json!({"name": target, "before": before, "cases": kept.len()}), line)
        }
        Action::Delete { name } => {
            client.delete_corpus(name).await?;
            (json!({"name": name}), format!("Deleted the corpus {name}."))
        }
    };
    if common.json {
        output::print_json(&document)
    } else {
        output::print(&(line + "\n"))
    }
    Ok(Exit::Passed)
}

async fn list(client: &mut Client, common: &Common) -> Result<Exit, Failure> {
    let corpora = client.corpora().await?;
    let rows = corpora.iter().map(|corpus| {
        let changed =
            humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_secs(corpus.changed_at));
        let cells =
            [corpus.name.clone(), changed.to_string(), thousands(corpus.cases), ByteSize(corpus.bytes).to_string()];
        cells.map(|cell| (Tone::Plain, cell)).into()
    });
    print_table(&corpora, &["name", "changed", "cases", "size"], 2, rows.collect(), common)
}

fn cases_at(path: &Path, as_bytes: bool) -> Result<Vec<Value>, Failure> {
    let read = |path: &Path, is_one_case: bool| {
        let (name, limit) = (path.to_string_lossy(), corpus::MAX_BYTES as u64);
        let unreadable = |error: io::Error| format!("cannot read {name}: {error}");
        if path.metadata().map_err(unreadable)?.len() > limit {
            return Err(format!("{name} is larger than a corpus can be, which is {} MiB", limit >> 20));
        }
        let (bytes, encoding) =
            (fs::read(path).map_err(unreadable)?, if as_bytes { Encoding::Bytes } else { Encoding::Json });
        let cases = if is_one_case {
            vec![read_case(&name, &bytes, encoding)?]
        } else {
            let file = read_cases(&name, &bytes)?;
            file.warnings.iter().for_each(|warning| output::warn(warning));
            file.cases
        };
        match cases.iter().all(|case| case.size() <= MAX_CASE_BYTES) {
            true => Ok(cases),
            false => Err(format!("a case of {name} passes the limit of {} MiB", MAX_CASE_BYTES >> 20)),
        }
    };
    if !path.is_dir() {
        return read(path, as_bytes).map_err(Failure::wrong);
    }
    let mut cases = Vec::new();
    for entry in ignore::WalkBuilder::new(path).standard_filters(false).hidden(true).follow_links(true).build() {
        let entry = entry.map_err(|error| Failure::unreadable(path, &error))?;
        if entry.path().is_file() {
            cases.extend(read(entry.path(), true).map_err(Failure::wrong)?);
        }
    }
    if cases.is_empty() { Err(Failure::wrong(format!("{} holds no files", path.display()))) } else { Ok(cases) }
}

/// Runs the campaign on the corpus alone, and has it save what it would into a corpus of the moment.
async fn worth_keeping(
    all: &Corpus,
    name: &str,
    selection: &Selection,
    site: &Site,
    client: &mut Client,
    common: &Common,
) -> Result<Corpus, Failure> {
    let passing = format!("minimising-{:016x}", getrandom::u64().map_err(Failure::broken)?);
    let mut overrides = selection.set.clone();
    let (campaign, _) = campaign_file::read(&selection.campaign, &overrides)?;
    overrides.extend(campaign.sources.strategy.map(|_| r#"sources.strategy="random""#.into()));
    overrides.extend([
        format!(r#"sources.corpus="{name}""#),
        format!(r#"sources.save="{passing}""#),
        format!("sources.count={}", all.len().max(1)),
        "budget.shrink_steps=0".into(),
    ]);
    let report = run_quietly(&selection.campaign, overrides, site, common).await?;
    if report.state != State::Finished {
        let why = report.error.unwrap_or_else(|| report.state.name().into());
        return Err(Failure::wrong(format!("{name} is left as it is, since the campaign did not finish:\n{why}")));
    }
    let kept = client.corpus(&passing).await?;
    client.delete_corpus(&passing).await?;
    if report.count < all.len() as u64 || !report.set_aside.is_empty() {
        return Err(Failure::wrong(format!(
            "{name} is left as it is, since the campaign did not run all of its cases; has it a [budget]?"
        )));
    }
    Ok(kept)
}
