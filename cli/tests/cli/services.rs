//! Web services as targets.
