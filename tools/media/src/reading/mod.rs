//! Picture and sound files as source cases.

mod folder;
mod photo;
mod pictures;
mod sounds;
mod wanted;
mod wave;

use morphgrid_engine::files::extension;
use morphgrid_engine::host::Halt;
use morphgrid_engine::sources::{CaseFiles, Sources};

use folder::{Fault, Listing};
use pictures::Pictures;
use sounds::Sounds;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Picture,
    Sound,
    ForeignPicture,
    ForeignSound,
}

impl Kind {
    fn of(path: &str) -> Option<Self> {
        Some(match extension(path).as_str() {
            "png" | "jpg" | "jpeg" | "jpe" | "jfif" => Self::Picture,
            "wav" | "wave" => Self::Sound,
            "gif" | "bmp" | "webp" | "tif" | "tiff" | "heic" | "heif" | "avif" | "jxl" | "jp2" | "pgm" | "ppm" => {
                Self::ForeignPicture
            }
            "mp3" | "flac" | "ogg" | "oga" | "opus" | "m4a" | "aac" | "aif" | "aiff" | "wma" => Self::ForeignSound,
            _ => return None,
        })
    }
}

/// Nothing if the files are not to be decoded, or are neither pictures nor sound.
pub(crate) fn open(asked: &mut CaseFiles<'_>) -> Result<Option<Box<dyn Sources>>, Halt> {
    if !asked.media.decode || asked.paths.iter().all(|path| Kind::of(path).is_none()) {
        return Ok(None);
    }
    asked.paths.retain(|path| Kind::of(path).is_some());
    let listing = Listing { place: asked.glob.place.clone(), paths: asked.paths.clone(), files: asked.files.clone() };
    let first = |kind| listing.paths.iter().position(|path| Kind::of(path) == Some(kind));
    for (kind, readable) in [(Kind::ForeignPicture, "PNG or JPEG"), (Kind::ForeignSound, "WAV")] {
        if let Some(file) = first(kind) {
            let format = extension(&listing.paths[file]).to_uppercase();
            return Err(listing.blame(file, Fault::foreign(&format, readable)));
        }
    }
    Ok(Some(match (first(Kind::Picture), first(Kind::Sound)) {
        (Some(picture), Some(sound)) => {
            let what = format!("is a picture, and {} is sound", listing.name(sound));
            let mend = "narrow `files` to one kind, with a glob that ends in *.png or *.wav";
            return Err(listing.blame(picture, Fault::new(what, mend)));
        }
        (Some(_), None) => Pictures::new(asked.media, asked.wanted_shape, &listing).map(|it| listing.read_as(it))?,
        (None, _) => Sounds::new(asked.media, &listing).map(|it| listing.read_as(it))?,
    }))
}
