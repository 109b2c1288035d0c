//! Tells when the Python files that a campaign watches are not the ones that its target imports.

use crate::mutation::NEVER_REACHED;
use crate::{Report, State};

impl Report {
    /// Only if that goes for all of them, since a glob may well name a few that are not used.
    pub(crate) fn warning_of_unused_files(&self) -> Option<String> {
        let covered =
            self.coverage.iter().flat_map(|it| &it.files).map(|file| (Some(&file.path), file.lines.covered == 0));
        let mutants = self.mutation.iter().flat_map(|it| it.survivors());
        let mutated = mutants.map(|mutant| (mutant.file.as_ref(), mutant.why.as_deref() == Some(NEVER_REACHED)));
        let mut files = covered.chain(mutated).peekable();
        let first = files.peek()?.0?;
        let has_killed = self.mutation.as_ref().is_some_and(|it| it.killed > 0);
        let is_unused = !has_killed && files.all(|(_, is_unused)| is_unused);
        (is_unused && first.ends_with(".py") && self.state == State::Finished && self.external.is_none()).then(|| {
            format!(
                "nothing in {first} ever ran, so the target may import another copy; \
                 for an installed library, `pip install --no-deps --target . NAME` brings one into the campaign's folder"
            )
        })
    }
}
