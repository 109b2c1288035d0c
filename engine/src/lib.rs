//! Campaigns, values, relations, shards and tallies.
//!
//! Nothing here touches the network, a clock or a process. Whatever needs one comes in through
//! [`files::Files`], [`target::Target`] and [`host::Host`], which the worker implements.

mod against;
pub mod area;
mod batch;
pub mod bitmap;
pub mod campaign;
pub mod contrast;
mod cores;
pub mod corpus;
pub mod coverage;
pub mod draws;
pub mod explain;
pub mod expr;
pub mod external;
pub mod files;
pub mod finding;
pub mod group;
pub mod hash;
pub mod host;
pub mod lab;
pub mod measures;
pub mod message;
pub mod mutant;
pub mod noise;
pub mod problem;
pub mod programs;
pub mod relation;
mod replay;
pub mod schedule;
pub mod selection;
mod shrink;
pub mod sources;
pub mod strategy;
pub mod study;
pub mod tally;
pub mod target;
pub mod task;
pub mod text;
pub mod tool;
pub mod trial;
pub mod value;
pub mod vectors;
