//! Targets whose outputs are random.
