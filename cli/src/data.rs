//! The data folder, and the results that are kept in it for `replay`.

use std::fs;
use std::path::{Path, PathBuf};

use morphgrid_engine::message;
use morphgrid_report::Report;

use crate::arguments::Common;
use crate::failure::Failure;

/// Makes the folder if need be.
pub fn folder(common: &Common) -> Result<PathBuf, Failure> {
    let state_home = || {
        std::env::var_os("XDG_STATE_HOME")
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
            .or_else(|| Some(std::env::home_dir()?.join(".local/state")))
    };
    let folder = common.data.clone().or_else(|| Some(state_home()?.join("morphgrid")));
    let folder = folder.ok_or_else(|| Failure::wrong("there is no home folder to keep state in; give --data DIR"))?;
    let made = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
    made.map_err(|error| Failure::broken(format!("cannot use {} as the data folder: {error}", folder.display())))
}

fn results_of(data: &Path, campaign_file: &Path) -> PathBuf {
    data.join("results").join(&blake3::hash(campaign_file.as_os_str().as_encoded_bytes()).to_hex()[..16])
}

pub fn keep_result(data: &Path, campaign_file: &Path, report: &Report) -> std::io::Result<()> {
    let folder = results_of(data, campaign_file);
    fs::create_dir_all(&folder)?;
    fs::write(folder.join(format!("{}.json", report.id)), message::encode(report))
}

/// The kept results, newest first: those of this campaign file, and then any others of its name,
/// since its folder may have moved.
pub fn results(data: &Path, campaign_file: &Path, name: String) -> impl Iterator<Item = Report> + use<> {
    let own = results_of(data, campaign_file);
    let folders = fs::read_dir(data.join("results")).into_iter().flatten().flatten();
    let mut files: Vec<_> = folders
        .flat_map(|folder| fs::read_dir(folder.path()).into_iter().flatten().flatten())
        .map(|file| file.path())
        .collect();
    files.sort_by_cached_key(|file| {
        (!file.starts_with(&own), std::cmp::Reverse(file.metadata().and_then(|file| file.modified()).ok()))
    });
    files.into_iter().filter_map(move |file| {
        message::decode::<Report>(&fs::read(&file).ok()?)
            .ok()
            .filter(|report| file.starts_with(&own) || report.name == name)
    })
}
