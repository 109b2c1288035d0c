//! The Landlock rules.
//!
//! Landlock can only allow. To hide a path, each folder above it gets no rule, and everything else in
//! those folders gets its own. Whatever appears in them later is therefore hidden too, which is what
//! covers a rotated secret.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError,
};

use super::{Containment, Grants};

/// Later versions add control of devices and sockets, which targets keep.
const VERSION: ABI = ABI::V3;

const PLAIN_DEVICES: [&str; 9] = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"];

/// The beginnings of their names.
const GPU_DEVICES: [&str; 4] = ["nvidia", "dri", "kfd", "dxg"];

/// Its first version does not count: that forbids every move between folders, which breaks ordinary builds.
pub fn has_landlock() -> bool {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::Refer).is_ok()
}

pub(super) fn enforce(containment: &Containment, grants: &Grants<'_>) -> Result<(), RulesetError> {
    let Containment { policy, state } = containment;
    let (read, handled) = (AccessFs::ReadFile.into(), AccessFs::from_write(VERSION) | AccessFs::ReadFile);
    let full = handled & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let secrets: Vec<_> =
        policy.secrets.iter().chain(&policy.deny_read).filter_map(|path| behind_links(path)).collect();
    let private: Vec<_> = state.iter().filter_map(|path| behind_links(path)).chain(secrets.clone()).collect();
    let mut rules = Rules {
        ruleset: Ruleset::default().handle_access(handled)?.create()?,
        secret_files: secrets
            .iter()
            .filter_map(|path| path.metadata().ok())
            .map(|file| (file.dev(), file.ino()))
            .collect(),
    };

    // A disk's device holds every file on it.
    rules.allow_around(Path::new("/"), read, &[&private[..], &["/dev".into()]].concat())?;
    for device in devices(grants.gpus) {
        rules.allow_around(&device, full, &private)?;
    }
    if grants.gpus {
        // CUDA names its threads through /proc, and no rule can single out a process yet to start.
        rules.allow(Path::new("/proc"), AccessFs::WriteFile | AccessFs::Truncate)?;
    }
    for path in policy.allow_write.iter().filter_map(|path| path.canonicalize().ok()) {
        rules.allow(&path, full & !read)?;
        rules.allow_around(&path, read, &secrets)?;
    }
    for (paths, access) in [(&grants.read, read), (&grants.write, full)] {
        paths.iter().filter_map(|path| path.canonicalize().ok()).try_for_each(|path| rules.allow(&path, access))?;
    }
    rules.ruleset.restrict_self().map(drop)
}

fn devices(with_gpus: bool) -> impl Iterator<Item = PathBuf> {
    let all = with_gpus.then(|| fs::read_dir("/dev")).into_iter().flatten().flatten().flatten();
    let gpus = all.filter(|entry| GPU_DEVICES.iter().any(|name| entry.file_name().to_string_lossy().starts_with(name)));
    let plain = PLAIN_DEVICES.iter().map(|name| Path::new("/dev").join(name));
    gpus.map(|entry| entry.path()).chain(plain).filter_map(|path| path.canonicalize().ok())
}

/// What must be hidden for `path` to be, whether or not it exists yet.
fn behind_links(path: &Path) -> Option<PathBuf> {
    let real = path.ancestors().find_map(|above| {
        Some(above.canonicalize().ok()?.components().chain(path.strip_prefix(above).ok()?.components()).collect())
    });
    // A shell's `<(…)` is a pipe behind /proc, which no other process can open in any case.
    let real: PathBuf = real.filter(|real: &PathBuf| !real.starts_with("/proc"))?;
    // Kubernetes writes each version of a secret into a new folder, such as `..2026_01_01`, of its mount.
    let is_version = |folder: &&Path| folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".."));
    Some(real.ancestors().find(is_version).and_then(Path::parent).unwrap_or(&real).to_owned())
}

struct Rules {
    ruleset: RulesetCreated,
    /// By device and inode, since a rule for one name of a file holds for all of its names.
    secret_files: Vec<(u64, u64)>,
}

impl Rules {
    /// A link needs no rule, and nor does a path that has gone or that this user cannot reach.
    fn allow(&mut self, path: &Path, access: BitFlags<AccessFs>) -> Result<(), RulesetError> {
        let opened = File::options().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(path);
        let Ok((found, opened)) = opened.and_then(|opened| Ok((opened.metadata()?, opened))) else { return Ok(()) };
        if found.is_symlink() || self.secret_files.contains(&(found.dev(), found.ino())) {
            return Ok(());
        }
        let access = if found.is_dir() { access } else { access & AccessFs::from_file(VERSION) };
        (&mut self.ruleset).add_rule(PathBeneath::new(opened, access)).map(drop)
    }

    fn allow_around(
        &mut self,
        path: &Path,
        access: BitFlags<AccessFs>,
        hidden: &[PathBuf],
    ) -> Result<(), RulesetError> {
        if hidden.iter().any(|hidden| path.starts_with(hidden)) {
            return Ok(());
        }
        // These are followed even through a folder that cannot be listed.
        let mut names: BTreeSet<_> = hidden
            .iter()
            .filter_map(|hidden| Some(hidden.strip_prefix(path).ok()?.iter().next()?.to_owned()))
            .collect();
        if names.is_empty() {
            return self.allow(path, access);
        }
        names.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.file_name()));
        names.iter().try_for_each(|name| self.allow_around(&path.join(name), access, hidden))
    }
}
