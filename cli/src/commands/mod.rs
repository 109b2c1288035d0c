//! One module for each command, or family of commands.

pub mod check;
pub mod coordinator;
pub mod corpus;
mod data_set;
pub mod discover;
pub mod editors;
pub mod explain;
pub mod export;
mod external;
pub mod follow;
pub mod init;
mod launch;
pub mod replay;
mod resuming;
pub mod run;
mod saved;
mod shown;
pub mod submit;
pub mod worker;
