//! Finds a program as a shell would, but once, and not at every start.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Place;

use super::Variables;
use crate::runner::Variant;

/// A program that has been found, with where and how it is to run.
pub(crate) struct Program {
    pub(super) path: PathBuf,
    name: String,
    folder: PathBuf,
    variables: Variables,
}

impl Program {
    pub(super) fn find(name: &str, variant: &Variant, variables: Variables) -> Option<Self> {
        let folders = if name.contains('/') {
            vec![PathBuf::new()]
        } else {
            std::env::split_paths(&search_path(&variables)).collect()
        };
        let mut candidates = folders.into_iter().map(|folder| variant.folder.join(folder).join(name));
        let path = candidates
            .find(|path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0))?;
        Some(Self { path, name: name.to_owned(), folder: variant.folder.clone(), variables })
    }

    /// `place` is where the campaign names it.
    pub(super) fn required(name: &str, place: &Place, variant: &Variant, variables: Variables) -> Result<Self, Halt> {
        Self::find(name, variant, variables).ok_or_else(|| {
            let help = match variant.folder.join(name).metadata() {
                Ok(file) if file.is_file() && file.permissions().mode() & 0o111 == 0 => {
                    format!("make it executable: chmod +x {name}")
                }
                Ok(file) if file.is_file() => format!("for a program in the campaign's folder, write `./{name}`"),
                _ if name.contains(' ') => "no shell splits it for you: make each argument a string of its own".into(),
                _ if name.contains('/') => "if `.gitignore` excludes it, make it with `build`".into(),
                _ => "it must be on the worker's PATH".into(),
            };
            place.problem(format!("cannot find the program `{name}`")).help(help).into()
        })
    }

    pub(super) fn is_the_campaigns(&self) -> bool {
        self.name.contains('/') && !self.name.starts_with('/')
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        // Its own messages then name it as the campaign does, and not by a scratch path.
        if self.name.starts_with('.') {
            command.arg0(&self.name);
        }
        command.current_dir(&self.folder).envs(self.variables.iter().map(|(name, value)| (name, value)));
        command
    }
}

pub(super) fn search_path(variables: &Variables) -> OsString {
    let own = variables.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
    own.or_else(|| std::env::var_os("PATH")).unwrap_or_default()
}
