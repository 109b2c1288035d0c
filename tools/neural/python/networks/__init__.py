"""Runs a torch module for the neural tool. Its `network/process.rs` describes the requests."""
