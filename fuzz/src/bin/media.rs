//! A WAV, PNG or JPEG file. What is decoded and exported is decoded to the same again.

#![no_main]

use std::sync::Arc;

use morphgrid_engine::campaign::Media;
use morphgrid_engine::files::Files;
use morphgrid_engine::problem::{Document, Placed};
use morphgrid_engine::sources::CaseFiles;
use morphgrid_engine::tool::Tool;
use morphgrid_engine::value::Value;
use morphgrid_fuzz::{Folder, first_case};

fn decoded(name: &str, file: &[u8]) -> Option<(Value, Media)> {
    let files: Arc<dyn Files> = Arc::new(Folder::new([(name, file)]));
    let glob = &Placed { value: name.into(), place: Document::new("", "").at(0..0) };
    let (paths, media) = (&mut vec![name.into()], Media { decode: true, ..Media::default() });
    let mut asked = CaseFiles { driven: None, glob, paths, files: &files, media, wanted_shape: None };
    let sources = morphgrid_media::Media.cases(&mut asked).unwrap().ok()?;
    Some((first_case(&*sources).ok()?, sources.media(media)))
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let name = if file.starts_with(b"RIFF") { "f.wav" } else { "f.png" };
    let Some((value, media)) = decoded(name, file).filter(|(value, _)| value.size() < 1 << 16) else { return };
    assert!(!value.holds_nan());
    let (_, exported) = morphgrid_media::as_file(&value, media).unwrap();
    assert_eq!(decoded(name, &exported).unwrap().0, value);
});
