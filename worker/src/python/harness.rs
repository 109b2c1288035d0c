//! The Python side of the worker, carried in the binary.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::JoinHandle;
use std::{fs, io};

use tempfile::NamedTempFile;

macro_rules! embedded {
    ($($path:literal),+ $(,)?) => {
        [$(($path, include_str!(concat!("../../harness/", $path)))),+]
    };
}

const FILES: [(&str, &str); 16] = embedded![
    "__main__.py",
    "morphgrid_harness/__init__.py",
    "morphgrid_harness/analysis.py",
    "morphgrid_harness/branches.py",
    "morphgrid_harness/calls.py",
    "morphgrid_harness/draws.py",
    "morphgrid_harness/failures.py",
    "morphgrid_harness/history.py",
    "morphgrid_harness/hooks.py",
    "morphgrid_harness/loading.py",
    "morphgrid_harness/probes.py",
    "morphgrid_harness/source.py",
    "morphgrid_harness/steps.py",
    "morphgrid_harness/values.py",
    "morphgrid_harness/wire.py",
    "morphgrid_harness/zygote.py",
];

/// It takes the harness's folder, and a file to make when it is done.
const COMPILE: &str = "import compileall, sys; compileall.compile_dir(sys.argv[1]); open(sys.argv[2], 'w')";

/// Its own and the tools', by their paths.
fn files() -> impl Iterator<Item = (PathBuf, &'static str)> {
    let of_tools = crate::tools().into_iter().flat_map(|tool| tool.python_files());
    let of_tools = of_tools.map(|&(path, text)| (Path::new("morphgrid_harness").join(path), text));
    FILES.into_iter().map(|(path, text)| (path.into(), text)).chain(of_tools)
}

pub(crate) fn digest() -> blake3::Hash {
    blake3::hash(files().map(|(_, text)| text).collect::<String>().as_bytes())
}

/// Leaves bytecode for later starts, which a confined interpreter cannot do. `python` must be the
/// worker's own, and not a campaign's. Nothing need wait for it, and a failure costs only speed.
pub(crate) fn compile(harness: &Path, python: &str) -> Option<JoinHandle<()>> {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&search).map(|folder| folder.join(python)).find(|path| path.is_file());
    let (python, file) = found.and_then(|path| Some((path.canonicalize().ok()?, path.metadata().ok()?)))?;
    let interpreter = blake3::hash(format!("{python:?} {:?}", file.modified().ok()).as_bytes());
    let done = Some(harness.join(format!("compiled-{}", &interpreter.to_hex()[..16]))).filter(|done| !done.exists())?;
    let mut command = Command::new(python);
    command.args(["-I", "-S", "-c", COMPILE]).arg(harness).arg(done);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    std::thread::Builder::new().spawn(move || drop(command.status())).ok()
}

/// The harness as a folder below `cache` that Python can run. It is kept from run to run, under a name
/// that its contents give, so that Python need not compile it at every start.
pub(crate) fn unpacked(cache: &Path) -> io::Result<PathBuf> {
    let folder = cache.join(format!("harness-{}", &digest().to_hex()[..16]));
    for (path, text) in files().map(|(path, text)| (folder.join(path), text)) {
        if !fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
            path.parent().map(fs::create_dir_all).transpose()?;
            // Other workers may be starting on the same folder.
            let draft = NamedTempFile::new_in(&folder)?;
            fs::write(&draft, text)?;
            draft.persist(path)?;
        }
    }
    Ok(folder)
}
