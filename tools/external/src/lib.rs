//! Runs other testing tools as shards, and reads what they report.
