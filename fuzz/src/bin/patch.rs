//! A file, and after a NUL a patch of it. Or else the second half is its new text, from which a patch is made.

#![no_main]

use std::sync::LazyLock;

use morphgrid_engine::campaign::MutantsSpec;
use morphgrid_engine::mutant::Proof;
use morphgrid_engine::text;
use morphgrid_engine::tool::Tool;
use morphgrid_fuzz::{Folder, campaign};
use morphgrid_mutation::Mutation;

static SPEC: LazyLock<MutantsSpec> =
    LazyLock::new(|| campaign("sources.file = 'f'\nmutants.patches = ['p']").mutants.unwrap());

fn patched(before: &[u8], patch: &[u8]) -> Option<Vec<u8>> {
    let mutant = Mutation.mutants(&SPEC, &Folder::new([("f", before), ("p", patch)])).unwrap().mutants.remove(0);
    let edit = mutant.change.edits().iter().find(|edit| edit.path == "f");
    let after = edit.map_or_else(|| before.to_vec(), |edit| edit.apply(before));
    (!matches!(mutant.proof, Some(Proof::Invalid(_)))).then_some(after)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.split(|&byte| byte == 0);
    let (before, second) = (parts.next().unwrap(), parts.next().unwrap_or_default());
    let is_replaced = |bytes: &[u8]| bytes.windows(3).any(|it| it == "\u{fffd}".as_bytes());
    if let Some(after) = patched(before, second) {
        assert!(!is_replaced(&after) || is_replaced(before) || text::decode(second).contains('\u{fffd}'));
    }

    let [Ok(old), Ok(new)] = [before, second].map(str::from_utf8) else { return };
    if old != new && [old, new].iter().all(|it| it.ends_with('\n') && !it.contains(['\r', '\u{feff}'])) {
        let diff = similar::TextDiff::from_lines(old, new);
        let lines = String::from_iter(diff.iter_all_changes().map(|line| format!("{}{}", line.tag(), line.value())));
        let patch = format!("--- f\n+++ f\n@@ -1,{} +1,{} @@\n{lines}", old.lines().count(), new.lines().count());
        assert_eq!(patched(before, patch.as_bytes()).as_deref(), Some(second), "{patch}");
    }
});
