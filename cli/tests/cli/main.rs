//! The binary as its users run it, on real interpreters, programs and sockets.

mod acceptance;
mod cluster;
mod commands;
mod hooks;
mod limits;
mod mutants;
mod programs;
mod python;
mod support;
mod uploads;
