//! One module for each command, or family of commands.

pub mod check;
pub mod coordinator;
pub mod corpus;
pub mod discover;
pub mod editors;
pub mod explain;
pub mod export;
mod external;
pub mod follow;
pub mod init;
pub mod replay;
mod resuming;
pub mod run;
mod shown;
pub mod submit;
pub mod worker;
