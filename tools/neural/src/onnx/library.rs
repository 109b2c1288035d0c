//! Looks for ONNX Runtime on this worker.

use std::path::{Path, PathBuf};

use morphgrid_engine::study::Launch;

/// The values of `engine`.
pub(crate) const EMBEDDED: &str = "embedded";
pub(crate) const RUNTIME: &str = "onnxruntime";

const SYSTEM: [&str; 5] =
    ["/usr/local/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib"];

/// The one that `ORT_DYLIB_PATH` names, or else Python's, or else the system's.
pub(crate) fn find(launch: &dyn Launch) -> Option<PathBuf> {
    std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()).map(PathBuf::from).or_else(|| {
        let of_python = launch.python_path().into_iter().map(|folder| folder.join("onnxruntime/capi"));
        let search = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let mut folders = of_python.chain(std::env::split_paths(&search)).chain(SYSTEM.map(PathBuf::from));
        let is_it =
            |path: &PathBuf| path.file_name().is_some_and(|it| it.to_string_lossy().starts_with("libonnxruntime.so"));
        folders.find_map(|folder| entries(&folder).filter(is_it).min())
    })
}

/// Where pip puts CUDA's libraries, which the system's loader does not know of.
pub(crate) fn cuda_folders(launch: &dyn Launch) -> Vec<PathBuf> {
    let packages = launch.python_path().into_iter().flat_map(|folder| entries(&folder.join("nvidia")));
    packages.map(|package| package.join("lib")).filter(|folder| folder.is_dir()).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
