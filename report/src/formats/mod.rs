//! A result in the formats that other programs read.

mod junit;
mod lcov;
mod markdown;
mod stryker;

pub use junit::junit;
pub use lcov::lcov;
pub use markdown::markdown;
pub use stryker::stryker;
