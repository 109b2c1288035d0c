//! Other testing tools, run as shards.
