//! The hashes that calls are kept under: the shelf for the target, and one for each way of running it.

use std::collections::BTreeSet;

use morphgrid_engine::campaign::{Campaign, TargetKind};
use morphgrid_engine::files::{self, Files, UploadedFile};
use morphgrid_engine::mutant::{Change, Edit};
use morphgrid_engine::problem::Document;
use morphgrid_engine::{message, text};
use morphgrid_mutation::Schemata;
use serde_json::json;

use crate::cache::Key;
use crate::runner::bench::Bench;
use crate::runner::supplies::Supplies;

/// Raise it when an entry's layout or meaning changes.
const FORMAT: u32 = 1;

/// A larger file is not looked into to see whether it is a campaign.
const LARGEST_NEIGHBOUR: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(in crate::runner) enum Subject<'a> {
    /// It counts coverage, if the campaign has any.
    Original,
    /// The original, tracing what each call reaches.
    Tracer,
    /// Likewise, in compiled files.
    Woven,
    /// Likewise, in all that are mutated or covered.
    Watcher,
    /// The original under one relation alone. An entry has the mean time of its batch, which must be that relation's.
    Timed(&'a str),
    Mutant(&'a Change),
}

fn hash(facts: &serde_json::Value) -> Key {
    blake3::hash(&message::encode(facts)).into()
}

/// None if a part of the target's identity cannot be found out.
pub(super) fn of_target(bench: &Bench) -> Option<Key> {
    let of_worker = bench.experience.identity.get_or_init(|| {
        let Supplies { tree, writable, .. } = &*bench.supplies;
        let left_out = campaigns_and_scripts(&bench.supplies);
        let files = tree.working_files().filter(|file| !left_out.contains(&file.path));
        let files: Vec<_> =
            files.map(|file| (tree.upload().as_written(&file.path), &file.digest, file.executable)).collect();
        Some(hash(&json!([FORMAT, files, bench.launcher.identity(&bench.built.original, writable)?])))
    });
    Some(blake3::keyed_hash(of_worker.as_ref()?, bench.launcher.machine_class().as_bytes()).into())
}

/// These say what to ask the target, and not how it answers, unless it names them itself. Other
/// campaigns in the folder count too, or else each would be a file of the others' target.
fn campaigns_and_scripts(Supplies { campaign, tree, .. }: &Supplies) -> BTreeSet<String> {
    let upload = tree.upload();
    let with_script = |path: &str, campaign: &Campaign| {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        [path.to_owned()]
            .into_iter()
            .chain(campaign.script.as_ref().map(|script| files::resolve(folder, &script.value)))
    };
    let mut found: BTreeSet<_> = with_script(&upload.campaign, campaign).collect();
    for UploadedFile { path, .. } in tree.working_files().filter(|file| files::extension(&file.path) == "toml") {
        let Some(bytes) = tree.read(path).ok().filter(|bytes| bytes.len() <= LARGEST_NEIGHBOUR) else { continue };
        if let Ok(neighbour) = Campaign::parse(&Document::new(path, text::decode(&bytes)), &[]) {
            found.extend(with_script(path, &neighbour));
        }
    }
    // A script in Python's syntax may be imported too.
    found.retain(|path| files::extension(path) != "py");
    for word in campaign.target.possible_paths() {
        found.remove(&upload.resolve(word));
    }
    found
}

impl Subject<'_> {
    /// The files that have probes in them.
    fn probed(self, bench: &Bench) -> Vec<String> {
        match self {
            Self::Original => bench.built.files.covered.clone(),
            Self::Tracer => bench.built.files.traced.clone(),
            Self::Woven => bench.built.files.compiled_and_watched(),
            Self::Watcher => [bench.built.files.compiled_and_watched(), bench.built.files.python()].concat(),
            Self::Timed(_) | Self::Mutant(_) => Vec::new(),
        }
    }

    pub(super) fn is_cacheable(self, bench: &Bench) -> bool {
        let target = &bench.supplies.campaign.target;
        // What a whole batch covers cannot be divided among its inputs.
        let is_batch = matches!(&target.kind, TargetKind::Python(python) if python.batch);
        target.is_cacheable() && !(is_batch && matches!(self, Self::Original) && !bench.built.files.covered.is_empty())
    }

    /// A mutant goes by its change, since its id and position depend on the other mutants.
    pub(super) fn hash(self, bench: &Bench) -> Key {
        let (upload, files) = (bench.supplies.tree.upload(), &bench.built.files);
        let switched: Vec<_> = files.switched.iter().map(|path| upload.as_written(path)).collect();
        let probed: Vec<_> = self.probed(bench).iter().map(|path| upload.as_written(path)).collect();
        hash(&match self {
            Self::Original | Self::Tracer if probed.is_empty() => json!("plain"),
            Self::Original => json!(["covered", probed]),
            Self::Tracer => json!(["traced", probed]),
            Self::Timed(relation) => json!(["timed", relation]),
            Self::Watcher => json!(["watched", probed, switched, Schemata::VERSION]),
            Self::Woven => json!(["woven", probed, switched, Schemata::VERSION]),
            Self::Mutant(change @ (Change::Edit(_) | Change::Patch(_))) => {
                let edits = change.edits().iter().map(|Edit { path, start, end, replacement, line: _ }| {
                    json!([upload.as_written(path), start, end, replacement])
                });
                let is_a_patch = matches!(change, Change::Patch(_));
                json!([
                    "edits",
                    edits.collect::<Vec<_>>(),
                    is_a_patch,
                    files.traced.is_empty(),
                    switched,
                    Schemata::VERSION
                ])
            }
            Self::Mutant(Change::Recipe(recipe)) => json!(["recipe", recipe]),
            Self::Mutant(Change::Overlay { folder }) => {
                let prefix = format!("{folder}/");
                let files = upload.files[upload.files.partition_point(|file| file.path < prefix)..].iter();
                let files =
                    files.map_while(|file| Some((file.path.strip_prefix(&prefix)?, &file.digest, file.executable)));
                json!(["overlay", files.collect::<Vec<_>>()])
            }
        })
    }
}
