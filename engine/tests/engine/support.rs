//! A lab without processes.

use std::collections::BTreeMap;

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::files::{Files, Upload, UploadedFile};
use morphgrid_engine::host::{Evaluation, Halt, Host, Warden};
use morphgrid_engine::lab::{Lab, Overlap, Slice};
use morphgrid_engine::problem::Document;
use morphgrid_engine::tally::Tally;
use morphgrid_engine::target::{Answer, Pace, Reply, Target};
use morphgrid_engine::tool::Tool;
use morphgrid_engine::value::Value;
use proptest::test_runner::{Config, RngSeed};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2024), failure_persistence: None, ..Config::default() }
}

pub fn json(text: &str) -> Value {
    Value::from_json(text).unwrap()
}

/// A host that asks `F` whether an evaluation may start.
pub struct Guarded<F>(pub F);

pub fn bare() -> impl Host {
    Guarded(|_| true)
}

impl<F: Fn(Evaluation) -> bool> Warden for Guarded<F> {
    fn enter(&self, evaluation: Evaluation) -> bool {
        (self.0)(evaluation)
    }

    fn leave(&self) {}

    fn is_over_memory(&self) -> bool {
        false
    }
}

impl<F: Fn(Evaluation) -> bool> Host for Guarded<F> {
    fn warden(&self) -> &dyn Warden {
        self
    }

    fn hooks(&mut self) -> Result<&mut dyn Target, Halt> {
        Err(Halt::Machine("there is no Python here".into()))
    }

    fn rival(&mut self, _: usize) -> Result<&mut dyn Target, Halt> {
        Err(Halt::Machine("there are no rivals here".into()))
    }
}

pub struct Closure<F>(pub F);

impl<F: FnMut(&Value) -> Answer + Send> Target for Closure<F> {
    fn call(&mut self, inputs: &[Value], _: Pace) -> Result<Vec<Reply>, Halt> {
        Ok(inputs.iter().map(|input| (self.0)(input).into()).collect())
    }
}

pub fn identity() -> impl Target {
    Closure(|input: &Value| Answer::Output(input.clone()))
}

struct InMemory(Upload, BTreeMap<String, Vec<u8>>);

impl Files for InMemory {
    fn upload(&self) -> &Upload {
        &self.0
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Halt> {
        Ok(self.1[path].clone())
    }
}

/// `rest` is the campaign from the line after the target's own on.
pub fn try_lab(rest: &str, files: &[(&str, &[u8])], tools: &[Box<dyn Tool>]) -> Result<Lab, String> {
    let contents: BTreeMap<_, _> = files.iter().map(|(path, bytes)| (path.to_string(), bytes.to_vec())).collect();
    let files = contents
        .keys()
        .map(|path| UploadedFile { path: path.clone(), digest: String::new(), executable: false })
        .collect();
    let script = if contents.contains_key("s.star") { "script = 's.star'\n" } else { "" };
    let document = Document::new("campaign.toml", format!("{script}[target]\npython = 'm:f'\n{rest}"));
    let campaign = Campaign::parse(&document, &[]).map_err(|problem| problem.to_string())?;
    let files = InMemory(Upload { campaign: "campaign.toml".into(), overrides: Vec::new(), files }, contents);
    Lab::new(campaign, std::sync::Arc::new(files), tools, &mut bare()).map_err(|halt| halt.to_string())
}

pub fn lab(rest: &str) -> Lab {
    try_lab(rest, &[], &[]).unwrap_or_else(|why| panic!("{why}"))
}

/// The whole campaign as one batch.
pub fn tally(lab: &Lab, target: &mut dyn Target) -> Tally {
    let mut tally = Tally::default();
    lab.tally(
        Slice { relations: 0..lab.campaign().relations.len() as u64, indices: 0..lab.count(), round: None },
        target,
        &mut bare(),
        &mut Overlap::default(),
        &mut tally,
    )
    .unwrap();
    tally
}
