//! `init`: a small campaign to start from.

use std::fs;
use std::path::{Path, PathBuf};

use morphgrid_engine::text;
use morphgrid_report::Exit;

use crate::arguments::{Common, Init};
use crate::failure::Failure;
use crate::output;

type Files = &'static [(&'static str, &'static str)];

macro_rules! template {
    ($name:literal: $($file:literal),+) => {
        ($name, &[$(($file, include_str!(concat!("../../templates/", $name, "/", $file)))),+])
    };
}

/// The first is the default.
const TEMPLATES: [(&str, Files); 3] = [
    template!("python": "campaign.toml", "median.py"),
    template!("command": "campaign.toml"),
    template!("serve": "campaign.toml", "words.py"),
];

pub fn init(arguments: &Init, common: &Common) -> Result<Exit, Failure> {
    let (files, folder) = choose(arguments)?;
    if let Some(taken) = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.symlink_metadata().is_ok()) {
        return Err(Failure::wrong(format!(
            "{} exists already, so nothing was written; give a new folder: morphgrid init TEMPLATE DIR",
            taken.display()
        )));
    }
    let written = fs::create_dir_all(&folder)
        .and_then(|()| files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text)));
    written.map_err(|error| Failure::broken(format!("cannot write in {}: {error}", folder.display())))?;
    let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
    if common.json {
        output::print_json(&serde_json::json!({"folder": folder.to_string_lossy(), "files": names}));
    } else {
        output::print(&format!(
            "Wrote {}. Try it with:\n\n  morphgrid run {}\n",
            names.join(" and "),
            output::quoted(&folder)
        ));
    }
    Ok(Exit::Passed)
}

fn choose(Init { template, dir }: &Init) -> Result<(Files, PathBuf), Failure> {
    let folder = dir.as_deref().unwrap_or(Path::new(".")).to_owned();
    let Some(word) = template else { return Ok((TEMPLATES[0].1, folder)) };
    let names = TEMPLATES.map(|(name, _)| name);
    match (TEMPLATES.iter().find(|(name, _)| name == word), text::nearest(word, names)) {
        (Some((_, files)), _) => Ok((files, folder)),
        // A lone word that is no template, nor a slip for one, is the folder.
        (None, None) if dir.is_none() => Ok((TEMPLATES[0].1, word.into())),
        (None, near) => {
            let advice = near.map_or_else(
                || format!("choose from {}", names.join(", ")),
                |near| format!("did you mean `{near}`? For a folder of that name, write ./{word}"),
            );
            Err(Failure::wrong(format!("there is no template `{word}`; {advice}")))
        }
    }
}
