//! The binary as its users run it, on real interpreters, programs and sockets.

mod acceptance;
mod analysis;
mod baseline;
mod cache;
mod cluster;
mod commands;
mod compiled;
mod compilers;
mod composites;
mod containment;
mod corpora;
mod databases;
mod discovery;
mod hooks;
mod limits;
mod mutants;
mod placement;
mod programs;
mod python;
mod search;
mod selection;
mod solvers;
mod strategies;
mod support;
mod uploads;
