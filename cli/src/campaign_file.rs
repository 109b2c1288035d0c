//! Finds the campaign file that a command names, and reads it.

use std::fs;
use std::path::{Path, PathBuf};

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::files::{MAX_CAMPAIGN_BYTES, extension};
use morphgrid_engine::problem::Document;
use morphgrid_engine::text;

use crate::failure::Failure;

/// The real path of the campaign file that `given` means, and how to call it in a message.
pub fn locate(given: &Path) -> Result<(PathBuf, PathBuf), Failure> {
    let shown = if given.is_dir() { usual_file_in(given) } else { given.to_owned() };
    let folder = shown.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    match (shown.metadata(), folder.canonicalize(), shown.file_name()) {
        (Ok(file), ..) if file.len() > MAX_CAMPAIGN_BYTES => Err(Failure::wrong(format!(
            "{} is too large to be a campaign: the limit is {} MiB",
            shown.display(),
            MAX_CAMPAIGN_BYTES >> 20
        ))),
        (Ok(file), Ok(folder), Some(name)) if file.is_file() => Ok((folder.join(name), shown)),
        _ => Err(Failure::wrong(format!("there is no campaign at {}; {}", shown.display(), other_campaigns(folder)))),
    }
}

/// In any case of its letters, as the folder may come from a system that ignores that.
fn usual_file_in(folder: &Path) -> PathBuf {
    const NAME: &str = "campaign.toml";
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    // Lower case sorts last, so the usual spelling wins.
    folder.join(names.filter(|name| name.eq_ignore_ascii_case(NAME)).max().unwrap_or(NAME.into()))
}

fn other_campaigns(folder: &Path) -> String {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_campaign = |path: &PathBuf| {
        extension(&path.to_string_lossy()) == "toml"
            && fs::read(path)
                .is_ok_and(|bytes| ["[target]", "[external]"].iter().any(|it| text::decode(&bytes).contains(it)))
    };
    let mut found: Vec<_> = files.filter(is_campaign).map(|path| path.display().to_string()).collect();
    found.sort();
    if found.is_empty() {
        "`morphgrid init` writes one".into()
    } else {
        format!("did you mean {}?", found.join(" or "))
    }
}

pub fn read(given: &Path, overrides: &[String]) -> Result<(Campaign, PathBuf), Failure> {
    let (file, shown) = locate(given)?;
    let bytes = fs::read(&file).map_err(|error| Failure::unreadable(&shown, &error))?;
    Ok((Campaign::parse(&Document::new(shown.to_string_lossy(), text::decode(&bytes)), overrides)?, file))
}
