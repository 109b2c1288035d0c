//! The user's programs, one to a file, with the campaign's own headers written into them.

use std::sync::Arc;

use morphgrid_engine::files::{self, Files};
use morphgrid_engine::group::Group;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::sources::{CaseFiles, Sources};
use morphgrid_engine::text;

const MAX_BYTES: usize = 4 << 20;

pub(crate) struct ProgramFiles {
    files: Arc<dyn Files>,
    /// Never empty.
    paths: Vec<String>,
}

impl ProgramFiles {
    pub(crate) fn open(asked: &mut CaseFiles<'_>) -> Self {
        // A folder of programs has their headers too.
        let is_a_program = |path: &String| files::extension(path) == "c";
        if asked.paths.iter().any(is_a_program) {
            asked.paths.retain(is_a_program);
        }
        Self { files: asked.files.clone(), paths: asked.paths.clone() }
    }

    /// `open` are the files that include this one, and `once` those with `#pragma once` that have been written.
    fn write(&self, path: &str, open: &mut Vec<String>, once: &mut Vec<String>, out: &mut String) -> Result<(), Halt> {
        if out.len() > MAX_BYTES || open.iter().chain(&*once).any(|it| it == path) {
            return Ok(());
        }
        open.push(path.into());
        let folder = &path[..path.rfind('/').unwrap_or(0)];
        for line in text::decode(&self.files.read(path)?).lines() {
            let directive = line.trim_start().strip_prefix('#').map(str::trim).unwrap_or_default();
            let header =
                directive.strip_prefix("include").and_then(|rest| rest.trim_start().strip_prefix('"')?.split_once('"'));
            match header.map(|(name, _)| files::resolve(folder, name)).filter(|it| self.files.upload().contains(it)) {
                Some(header) => self.write(&header, open, once, out)?,
                None if directive.split_whitespace().eq(["pragma", "once"]) => once.push(path.into()),
                None => out.extend([line, "\n"]),
            }
        }
        open.pop();
        Ok(())
    }
}

impl Sources for ProgramFiles {
    fn case_count(&self) -> Option<u64> {
        Some(self.paths.len() as u64)
    }

    fn make(&self, cases: &mut [Group], _host: &mut dyn Host) -> Result<(), Halt> {
        for case in cases {
            let (path, mut program) = (&self.paths[(case.index % self.paths.len() as u64) as usize], String::new());
            self.write(path, &mut Vec::new(), &mut Vec::new(), &mut program)?;
            if program.len() > MAX_BYTES {
                case.skip(format!(
                    "{} is larger than the limit of {} MiB",
                    self.files.upload().as_written(path),
                    MAX_BYTES >> 20
                ));
            } else {
                case.sources = vec![program.as_str().into()];
            }
        }
        Ok(())
    }
}
