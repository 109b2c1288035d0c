//! Gathers what a shard has left in `{out}` into its tally.

use std::collections::{BTreeMap, BTreeSet};

use morphgrid_engine::corpus::{Corpus, MAX_CASE_BYTES};
use morphgrid_engine::external::{self, INPUT, MAX_INPUT_BYTES, Reported, SHARD, TEST, TestName, TestStatus};
use morphgrid_engine::finding::{ERROR, Failure};
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::hash;
use morphgrid_engine::problem::Placed;
use morphgrid_engine::tally::Tally;
use morphgrid_engine::text::clipped;
use morphgrid_engine::value::Value;

use crate::folders::{Out, Written};
use crate::mutants::cargo_mutants::{self, LISTING, OUTCOMES};
use crate::mutants::stryker;
use crate::{Shard, junit, lcov};

/// A shard's shortest failing inputs are kept, up to this many, and each up to this size.
const MAX_FAILING_INPUTS: usize = 100;
const MAX_FAILING_BYTES: u64 = 256 << 10;
const MAX_MESSAGE_BYTES: usize = 8 << 10;

pub(crate) struct Gathering<'a> {
    shard: &'a Shard<'a>,
    out: Out<'a>,
    reported: Reported,
    troubles: Vec<Group>,
    namesakes: BTreeMap<TestName, u64>,
}

impl<'a> Gathering<'a> {
    pub(crate) fn new(shard: &'a Shard<'a>, out: Out<'a>) -> Self {
        Self { shard, out, reported: Reported::default(), troubles: Vec::new(), namesakes: BTreeMap::new() }
    }

    pub(crate) fn has_troubles(&self) -> bool {
        !self.troubles.is_empty()
    }

    /// Reads all that can be read, and gives the first thing wrong.
    pub(crate) fn read_reports(&mut self) -> Result<(), Failure> {
        let Shard { spec, paths, .. } = self.shard;
        let outcomes = Vec::from_iter(spec.cargo_mutants.iter().filter(|glob| !self.had_no_mutants(glob)).cloned());
        let mut baseline_passes = true;
        let read = [
            self.read_each("junit", &spec.junit, |this, xml| {
                junit::read(xml).map(|tests| tests.into_iter().for_each(|test| this.add_test(test)))
            }),
            self.read_each("lcov", &spec.lcov, |this, trace| {
                lcov::read(trace, paths)
                    .map(|coverage| this.reported.merge(Reported { coverage, ..Reported::default() }))
            }),
            self.read_each("stryker", &spec.stryker, |this, json| {
                stryker::read(json, paths)
                    .map(|mutants| this.reported.merge(Reported { mutants, ..Reported::default() }))
            }),
            self.read_each("cargo_mutants", &outcomes, |this, json| {
                let outcomes = cargo_mutants::read(json, paths)?;
                baseline_passes &= outcomes.baseline_passes != Some(false);
                if outcomes.baseline_passes.is_none() {
                    this.warn(
                        "cargo-mutants ran no baseline, so a test that always fails would kill every mutant".into(),
                    );
                }
                this.reported.merge(Reported { mutants: outcomes.mutants, ..Reported::default() });
                Ok(())
            }),
        ];
        if !baseline_passes {
            let message = format!("in {}, the tests fail without any mutant", self.shard.name());
            return Err(Failure::crash("failing baseline", message));
        }
        read.into_iter().collect()
    }

    fn had_no_mutants(&self, glob: &Placed<String>) -> bool {
        let Some(folder) = glob.value.strip_suffix(OUTCOMES) else { return false };
        let listings = self.out.find(&[Placed { value: format!("{folder}{LISTING}"), place: glob.place.clone() }]);
        let is_empty = |file: &Written| file.bytes < 16 && file.read().is_ok_and(|it| it.trim_ascii() == b"[]");
        !listings.is_empty() && listings.iter().all(is_empty)
    }

    fn read_each(
        &mut self,
        key: &str,
        globs: &[Placed<String>],
        mut take: impl FnMut(&mut Self, &str) -> Result<(), String>,
    ) -> Result<(), Failure> {
        let (files, shard) = (self.out.find(globs), self.shard.name());
        if files.is_empty() && !globs.is_empty() {
            let sought = Vec::from_iter(globs.iter().map(|glob| format!("{{out}}/{}", glob.value))).join(" or ");
            let message = format!("{shard} left no {sought}; {}", self.out.contents());
            return Err(Failure::new(ERROR, Some(&format!("no `{key}` report")), message));
        }
        let read = files.iter().map(|file| {
            self.out.read_report(file).and_then(|text| take(self, &text)).map_err(|why| {
                let message = format!("cannot read {} of {shard}: {}", file.name, clipped(&why, 500));
                Failure::new(ERROR, Some(&format!("unreadable `{key}` report")), message)
            })
        });
        Vec::from_iter(read).into_iter().collect()
    }

    fn add_test(&mut self, junit::Test { name, status, message }: junit::Test) {
        // pytest lists a test twice if it fails and its teardown does too.
        if status == TestStatus::Failed && !self.has_failed(&name) {
            let cause = Some(Value::from(external::title(&name.class, &name.name).as_str()));
            let message = clipped(&self.shard.paths.without_roots(&message), MAX_MESSAGE_BYTES);
            self.add_trouble(TEST, Verdict::Violated { cause }).remark(&message);
        }
        let seen = self.namesakes.entry(name.clone()).or_default();
        self.reported.tests.insert(TestName { namesakes: *seen, ..name }, status);
        *seen += 1;
        self.reported.test_runs += u64::from(status != TestStatus::Skipped);
    }

    fn has_failed(&self, name: &TestName) -> bool {
        let mut earlier = 0..self.namesakes.get(name).copied().unwrap_or_default();
        earlier.any(|namesakes| {
            self.reported.tests.get(&TestName { namesakes, ..name.clone() }) == Some(&TestStatus::Failed)
        })
    }

    /// Those that `corpus` has are not new.
    pub(crate) fn read_inputs(&mut self, corpus: &Corpus) {
        let shortest_first = |globs| {
            let mut files = self.out.find(globs);
            files.sort_by_key(|file| file.bytes);
            files
        };
        let (failing, others) = (shortest_first(&self.shard.spec.failures), shortest_first(&self.shard.spec.inputs));
        let mut causes = BTreeSet::new();
        for file in &failing {
            if causes.len() == MAX_FAILING_INPUTS {
                self.warn(format!("some failing inputs are left out: a shard keeps its {MAX_FAILING_INPUTS} shortest"));
                break;
            }
            self.add_failing_input(file, &mut causes);
        }
        let mut room = MAX_INPUT_BYTES as u64;
        for file in others {
            let fits = file.bytes <= MAX_CASE_BYTES as u64 && file.bytes <= room;
            let Some(bytes) = fits.then(|| file.read().ok()).flatten() else {
                self.reported.lacks_some_inputs = true;
                continue;
            };
            let mut new = Corpus::from_iter([Value::Bytes(bytes.into())]);
            new.remove(corpus);
            room -= file.bytes * new.len() as u64;
            self.reported.inputs.extend(new.cases());
        }
    }

    fn add_failing_input(&mut self, file: &Written, causes: &mut BTreeSet<String>) {
        let too_large = || format!("its {} bytes pass the limit of {} KiB", file.bytes, MAX_FAILING_BYTES >> 10);
        let read = if file.bytes > MAX_FAILING_BYTES { Err(too_large()) } else { file.read() };
        let found = format!("{} left it as {}", self.shard.name(), file.name);
        let (cause, message) = match &read {
            Ok(bytes) => (format!("input {:016x}", hash::of_bytes(bytes)), found),
            Err(why) => ("an input that is not kept".into(), format!("{found}, and it is not kept: {why}")),
        };
        if causes.insert(cause.clone()) {
            let trouble = self.add_trouble(INPUT, Verdict::Failed(Box::new(Failure::crash(&cause, message))));
            trouble.sources.extend(read.map(|bytes| Value::Bytes(bytes.into())));
        }
    }

    fn add_trouble(&mut self, class: &'static str, verdict: Verdict) -> &mut Group {
        let trouble =
            self.troubles.push_mut(Group { index: self.shard.index, verdict: Some(verdict), ..Group::default() });
        trouble.notes_mut().class = Some(class);
        trouble
    }

    fn warn(&mut self, warning: String) {
        self.reported.warnings.insert(warning);
    }

    pub(crate) fn finish(mut self, breakdown: Option<Failure>) -> Tally {
        if let Some(failure) = breakdown {
            self.add_trouble(SHARD, Verdict::Failed(Box::new(failure)));
            self.reported.broken_shards = 1;
        }
        // Where tests fail by themselves, every mutant looks killed.
        if self.has_troubles() {
            self.reported.mutants.clear();
        }
        Tally::of_a_shard(self.shard.index, &self.troubles, self.reported)
    }
}
