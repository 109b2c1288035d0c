//! The relations of `examples/roxmltree` as one test, which like `quick` stops at its first failure.
//! `$GROUPS` has each source with its follow-ups: documents end with byte 1, and sources' runs with byte 2.

#[test]
fn every_follow_up_has_its_sources_outline() {
    for run in std::fs::read_to_string(std::env::var("GROUPS").unwrap()).unwrap().split_terminator('\u{2}') {
        let mut outlines = run.split_terminator('\u{1}').map(|xml| outline::of(xml).unwrap());
        let source = outlines.next().unwrap();
        assert!(outlines.all(|followup| followup == source));
    }
}
