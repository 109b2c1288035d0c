//! Mutants that are folders, each laid over the campaign's files.

use std::collections::BTreeMap;

use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::{Change, Mutant, Proof};
use morphgrid_engine::problem::Placed;

use crate::diff;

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
    let (mut diff, mut differs) = (String::new(), false);
    for (path, name) in upload.below(&folder) {
        let replaced = upload.resolve(name);
        let before = upload.contains(&replaced).then(|| files.read(&replaced)).transpose()?;
        let after = files.read(path)?;
        if before.as_ref() != Some(&after) {
            differs = true;
            diff.push_str(&diff::of_files(name, &before.unwrap_or_default(), &after));
        }
    }
    let proof = (!differs).then_some(Proof::Equivalent);
    Ok(Mutant { id, operator: "overlay".into(), change: Change::Overlay { folder }, diff, probe: None, proof })
}
