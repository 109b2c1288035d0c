//! Mutants that are folders, each laid over the campaign's files.

use std::collections::BTreeMap;

use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::{Change, Mutant, Proof};
use morphgrid_engine::problem::Placed;

use crate::{diff, spot};

/// Sorted by name.
pub(crate) fn list(globs: &[Placed<String>], files: &dyn Files) -> Result<Vec<Mutant>, Halt> {
    let mut folders = BTreeMap::new();
    for glob in globs {
        for folder in files.upload().find_folders(glob)? {
            let name = folder.rsplit('/').next().unwrap_or_default().to_owned();
            if folders.insert(name.clone(), folder.clone()).is_some_and(|other| other != folder) {
                return Err(glob
                    .place
                    .problem(format!("two overlays are named `{name}`"))
                    .help("a folder's name is its mutant's id")
                    .into());
            }
        }
    }
    folders.into_iter().map(|(id, folder)| overlay(id, folder, files)).collect()
}

fn overlay(id: String, folder: String, files: &dyn Files) -> Result<Mutant, Halt> {
    let upload = files.upload();
    let (mut diff, mut first_changed, mut first_hunk) = (String::new(), None, None);
    for (path, name) in upload.below(&folder) {
        let replaced = upload.resolve(name);
        let before = upload.contains(&replaced).then(|| files.read(&replaced)).transpose()?;
        let after = files.read(path)?;
        if before.as_ref() != Some(&after) {
            let before = before.unwrap_or_default();
            diff.push_str(&diff::of_files(name, &before, &after));
            first_hunk = first_hunk.or_else(|| spot::of_files(&replaced, &before, &after));
            first_changed.get_or_insert(replaced);
        }
    }
    let proof = first_changed.is_none().then_some(Proof::Equivalent);
    let file = first_changed.or_else(|| upload.below(&folder).next().map(|(_, name)| upload.resolve(name)));
    let spot = first_hunk.unwrap_or_else(|| spot::at_the_top_of(&file.unwrap_or_default()));
    Ok(Mutant { proof, ..Mutant::new(id, "overlay", Change::Overlay { folder }, diff, spot) })
}
