//! Where programs come from. Each is one text, which needs no file of the campaign's.

mod csmith;
mod files;

pub(crate) use csmith::Csmith;
pub(crate) use files::ProgramFiles;
