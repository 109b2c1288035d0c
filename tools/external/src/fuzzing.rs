//! What `fuzz/` checks of this crate's readers.

use morphgrid_engine::external::TestStatus;

use crate::Paths;
use crate::mutants::{cargo_mutants, stryker};

/// No test and no failure is made up.
pub fn junit(xml: &str) {
    let Ok(tests) = crate::junit::read(xml) else { return };
    let failures = xml.matches("failure").count() + xml.matches("error").count();
    assert!(tests.len() <= xml.matches("testcase").count() + failures);
    assert!(tests.iter().filter(|test| test.status == TestStatus::Failed).count() <= failures);
    assert!(tests.iter().all(|test| test.status == TestStatus::Failed || test.message.is_empty()));
}

/// Records merge, so a trace that stands twice says no more than it does once.
pub fn lcov(trace: &str, paths: &Paths<'_>) {
    if let Ok(files) = crate::lcov::read(trace, paths) {
        assert_eq!(crate::lcov::read(&format!("{trace}\n{trace}"), paths), Ok(files));
    }
}

/// No mutant is lost to another's id.
pub fn mutation_report(json: &str, paths: &Paths<'_>) {
    drop(cargo_mutants::read(json, paths));
    let (Ok(mutants), Ok(plain)) = (stryker::read(json, paths), serde_json::from_str::<serde_json::Value>(json)) else {
        return;
    };
    let files = plain["files"].as_object().into_iter().flat_map(|files| files.values());
    assert!(mutants.len() >= files.filter_map(|file| file["mutants"].as_array()).map(Vec::len).sum());
}
