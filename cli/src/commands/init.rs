//! `init`: a small campaign to start from.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use morphgrid_engine::text;
use morphgrid_report::Exit;

use super::editors::SCHEMA;
use crate::arguments::{Common, Init};
use crate::failure::Failure;
use crate::output;
use crate::templates::{self, TEMPLATES, Template};

/// Hidden, so that no glob of cases takes it for one.
const SCHEMA_FILE: &str = ".campaign.schema.json";

pub fn init(arguments: &Init, common: &Common) -> Result<Exit, Failure> {
    let (template, folder) = choose(arguments)?;
    let names: Vec<_> = template.files.iter().map(|(name, _)| *name).collect();
    if let Some(taken) = names.iter().map(|name| folder.join(name)).find(|path| path.symlink_metadata().is_ok()) {
        return Err(Failure::wrong(format!(
            "{} exists already, so nothing was written; give a new folder: morphgrid init TEMPLATE DIR",
            taken.display()
        )));
    }
    write(template, &folder)
        .map_err(|error| Failure::broken(format!("cannot write in {}: {error}", folder.display())))?;
    if common.json {
        output::print_json(&serde_json::json!({"folder": folder.to_string_lossy(), "files": names}));
        return Ok(Exit::Passed);
    }
    let written = match &names[..] {
        [first, rest @ ..] if rest.len() > 1 => format!("{first} and {} more files", rest.len()),
        few => few.join(" and "),
    };
    let start = template.service.map(|script| format!("  python3 {} &\n", output::quoted(&folder.join(script))));
    let (start, folder) = (start.unwrap_or_default(), output::quoted(&folder));
    output::print(&format!(
        "Wrote {written}, from the template `{}`. Try it with:\n\n{start}  morphgrid run {folder}\n",
        template.name
    ));
    if arguments.template.as_deref() != Some(template.name) {
        output::print(&format!("\nFor other kinds of target, `morphgrid init TEMPLATE DIR` takes {}.\n", choices()));
    }
    Ok(Exit::Passed)
}

fn write(template: &Template, folder: &Path) -> std::io::Result<()> {
    // Editors that know TOML take the schema from this first line.
    let directive = format!("#:schema ./{SCHEMA_FILE}\n");
    for (position, &(name, bytes)) in template.files.iter().enumerate() {
        let bytes = if position == 0 { Cow::Owned([directive.as_bytes(), bytes].concat()) } else { bytes.into() };
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, bytes)?;
    }
    let schema = folder.join(SCHEMA_FILE);
    if schema.symlink_metadata().is_ok() { Ok(()) } else { fs::write(schema, SCHEMA) }
}

fn choices() -> String {
    Vec::from_iter(templates::names()).join(", ")
}

fn choose(Init { template, dir }: &Init) -> Result<(&'static Template, PathBuf), Failure> {
    let folder = dir.as_deref().unwrap_or(Path::new(".")).to_owned();
    let Some(word) = template else { return Ok((&TEMPLATES[0], folder)) };
    match (TEMPLATES.iter().find(|template| template.name == word), text::nearest(word, templates::names())) {
        (Some(template), _) => Ok((template, folder)),
        // A lone word that is no template, nor a slip for one, is the folder.
        (None, None) if dir.is_none() => Ok((&TEMPLATES[0], word.into())),
        (None, near) => {
            let advice = near.map_or_else(
                || format!("choose from {}", choices()),
                |near| format!("did you mean `{near}`? For a folder of that name, write ./{word}"),
            );
            Err(Failure::wrong(format!("there is no template `{word}`; {advice}")))
        }
    }
}
