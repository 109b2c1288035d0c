//! The tool as a campaign meets it: through files in an upload, and through expressions.

mod audio;
mod export;
mod fixtures;
mod image;
mod picture_files;
mod sound_files;
mod support;
mod words;
