//! A saved result, as `--from` and `--baseline` read it.

#![no_main]

use std::sync::LazyLock;

use morphgrid_engine::message;
use morphgrid_report::text::{Options, render};
use morphgrid_report::{Baseline, Report, Standing};

static SOUND: LazyLock<Report> =
    LazyLock::new(|| message::decode(include_bytes!("../../seeds/result/result.json")).unwrap());

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    if let Ok(report) = message::decode::<Report>(json) {
        let written = message::encode(&report);
        assert_eq!(message::encode(&message::decode::<Report>(&written).unwrap()), written);
        assert_eq!(Baseline::read(&written).unwrap().finding_count(), report.findings.len() as u64);
    }
    if let Ok(baseline) = Baseline::read(json) {
        let mut report = SOUND.clone();
        report.compare_with(&baseline);
        let known = report.findings.iter().filter(|finding| finding.baseline != Some(Standing::New));
        assert!(known.count() as u64 <= baseline.finding_count());
        render(&report, &Options { colour: false, in_full: true, replay: &str::to_owned });
    }
});
