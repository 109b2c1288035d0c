//! One module for each command, or family of commands.

pub mod check;
pub mod follow;
pub mod init;
pub mod replay;
pub mod run;
pub mod serve;
mod shown;
pub mod submit;
