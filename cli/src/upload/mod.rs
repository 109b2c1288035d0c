//! Which files travel with a campaign.

mod gatherer;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use morphgrid_engine::campaign::{Campaign, MutantsSpec, TargetSpec};
use morphgrid_engine::files::{CHANGED_LINES, MAX_MODEL_BYTES, Upload};
use morphgrid_engine::problem::Placed;
use morphgrid_engine::{expr, message, text};

use crate::failure::Failure;
use crate::{campaign_file, since};
use gatherer::Gatherer;

const FOR_A_LIBRARY: &str =
    "for an installed Python library, first bring a copy here with `pip install --no-deps --target . NAME`";

/// A valid campaign with its files.
pub struct Gathered {
    pub campaign: Campaign,
    /// The campaign file's real path.
    pub file: PathBuf,
    pub upload: Upload,
    /// Where the contents for each digest are.
    pub contents: BTreeMap<String, PathBuf>,
}

/// `data` and `own` are the folders where morphgrid itself writes, and its secrets. They never travel, even from inside
/// the campaign's folder.
pub fn gather(given: &Path, overrides: Vec<String>, data: &Path, own: &[&Path]) -> Result<Gathered, Failure> {
    let (campaign, file) = campaign_file::read(given, &overrides)?;
    let mut gatherer = Gatherer::new(file.parent().unwrap_or(Path::new("/")), data, &[own, &[data]].concat());
    let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();

    gatherer.add_tree("", true)?;
    gatherer.add_file(name.clone())?;
    for named in campaign.named_files() {
        gatherer.add_matches(named, false)?;
    }
    for named in campaign.named_trees().into_iter().chain(campaign.named_cases()) {
        gatherer.add_matches(named, true)?;
    }
    campaign.targets().filter_map(TargetSpec::model_file).try_for_each(|model| add_weights(model, &mut gatherer))?;
    let modules =
        campaign.hooks().map(|(_, function)| function).chain(campaign.targets().filter_map(TargetSpec::function));
    let modules: Vec<_> = modules.map(|function| function.value.file()).collect();
    for word in campaign.targets().flat_map(TargetSpec::possible_paths).chain(modules.iter().map(String::as_str)) {
        gatherer.add_if_path(word)?;
    }
    for word in campaign.words_for_tools() {
        if gatherer.path_of(&word.value).is_file() {
            gatherer.add_matches(&word, false)?;
        }
    }

    let script = campaign.script.as_ref().map(|script| gatherer.path_of(&script.value));
    let (mut upload, mut contents) = gatherer.finish(&name, overrides)?;
    for named in campaign.named_files() {
        let is_python = named.value.ends_with(".py");
        upload.find(named).map_err(|problem| if is_python { problem.further_help(FOR_A_LIBRARY) } else { problem })?;
    }
    for named in campaign.named_cases() {
        upload.find_cases(named)?;
    }
    for named in campaign.named_trees() {
        upload.find(named).map(drop).or_else(|_| upload.find_folders(named).map(drop))?;
    }
    if let Some(mutants) = &campaign.mutants {
        add_changed_lines(mutants, &file, data, &mut upload, &mut contents)?;
    }
    let script = script.map(|path| {
        fs::read(&path).map(|bytes| text::decode(&bytes)).map_err(|error| Failure::unreadable(&path, &error))
    });
    expr::check(&campaign, script.transpose()?)?;
    Ok(Gathered { campaign, file, upload, contents })
}

/// An exporter may leave them in a file beside the model. One that is too large is refused before it travels.
fn add_weights(model: &Placed<String>, gatherer: &mut Gatherer) -> Result<(), Failure> {
    let mut bytes = 0;
    for written in ["", ".data", "_data"].map(|ending| format!("{}{ending}", model.value)) {
        if let Some(file) = gatherer.path_of(&written).metadata().ok().filter(fs::Metadata::is_file) {
            bytes += file.len();
            gatherer.add_file(written)?;
        }
    }
    if bytes > MAX_MODEL_BYTES {
        let problem = model.place.problem(format!("{} is larger than the limit of 2 GiB", model.value));
        return Err(problem.help("run it as a `torch` target").into());
    }
    Ok(())
}

fn add_changed_lines(
    mutants: &MutantsSpec,
    campaign: &Path,
    data: &Path,
    upload: &mut Upload,
    contents: &mut BTreeMap<String, PathBuf>,
) -> Result<(), Failure> {
    let Some(revision) = &mutants.since else { return Ok(()) };
    let paths = mutants.of.iter().flat_map(|glob| upload.find(glob)).flatten();
    let changed = since::changed_lines(
        revision,
        paths.map(|path| (path.clone(), campaign.with_file_name(upload.as_written(&path)))),
    )?;
    let (bytes, folder) = (message::encode(&changed), data.join("since"));
    let digest = blake3::hash(&bytes).to_hex().to_string();
    fs::create_dir_all(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    io::Write::write_all(&mut file, &bytes)?;
    file.persist(folder.join(&digest)).map_err(io::Error::from)?;
    contents.insert(digest.clone(), folder.join(&digest));
    upload.put(CHANGED_LINES, digest);
    Ok(())
}
