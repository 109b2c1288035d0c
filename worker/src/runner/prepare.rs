//! Makes a campaign's plan: counts its sources, maps its coverage, and lists its mutants.

use morphgrid_engine::coverage::FileMap;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::Lab;
use morphgrid_engine::mutant::{Change, Mutant, Proof};
use morphgrid_engine::target::{Answer, Pace, Target};
use morphgrid_engine::task::{self, MutationPlan, Plan};
use morphgrid_engine::value::Value;

use super::bench::Bench;
use crate::python::Service;

const MAX_MUTANTS: usize = 200_000;

pub(super) fn plan(bench: &Bench, lab: &Lab) -> Result<Plan, Halt> {
    let campaign = &bench.supplies.campaign;
    [lab.opened()].into_iter().chain(lab.profile()).try_for_each(|opened| opened.sources.verify())?;
    let mutation = campaign.mutants.as_ref().map(|spec| {
        let mut mutants = Vec::new();
        for tool in crate::tools() {
            mutants.extend(tool.mutants(spec, &*bench.supplies.tree)?);
        }
        if mutants.len() > MAX_MUTANTS {
            return Err(Halt::Unusable(format!(
                "the campaign has {} mutants, and the limit is {MAX_MUTANTS}",
                mutants.len()
            )));
        }
        analyse(&mut mutants, bench)?;
        Ok(MutationPlan { mode: spec.mode, min_score: spec.min_score, mutants })
    });
    Ok(Plan {
        name: campaign.name.clone(),
        seed: campaign.seed,
        count: lab.count(),
        relations: lab.relation_plans(),
        budget: campaign.budget,
        mutation: mutation.transpose()?,
        coverage: (!bench.built.covered.is_empty()).then(|| map_files(&bench.built.covered, bench)).transpose()?,
        ..Plan::default()
    })
}

/// Adds what is known only once the targets have started.
pub(super) fn complete(
    mut plan: Plan,
    bench: &Bench,
    lab: &Lab,
    original: &mut dyn Target,
    host: &mut dyn Host,
) -> Result<Plan, Halt> {
    if let Some(study) = lab.study() {
        let survey = study.survey(lab, original, host, true)?;
        plan.mutation.iter_mut().for_each(|mutation| mutation.mutants.extend_from_slice(&survey.mutants));
        plan.study = Some(survey.plan);
    }
    (0..bench.rivals.len()).try_for_each(|position| host.rival(position).map(drop))?;
    Ok(Plan { packages: bench.launcher.packages(), python: bench.launcher.python_version(), ..plan })
}

/// Finds each edit's probe, and asks Python's compiler whether the edit changes any code.
fn analyse(mutants: &mut [Mutant], bench: &Bench) -> Result<(), Halt> {
    if bench.built.traced.is_empty() {
        return Ok(());
    }
    let maps = map_files(&bench.built.traced, bench)?;
    let (mut edited, mut requests) = (Vec::new(), Vec::new());
    for mutant in mutants {
        let Change::Edit(edit) = &mutant.change else { continue };
        mutant.probe = bench
            .built
            .traced
            .iter()
            .position(|path| *path == edit.path)
            .and_then(|file| maps[file].probe_at(edit.line));
        let fields = [
            ("path", absolute(&edit.path, bench)),
            ("line", Value::Int(edit.line.into())),
            ("start", Value::Int(edit.start as i64)),
            ("end", Value::Int(edit.end as i64)),
            ("replacement", edit.replacement.as_str().into()),
        ];
        requests.push(Value::record([("edit", Value::record(fields))]));
        edited.push(mutant);
    }
    for (mutant, verdict) in edited.into_iter().zip(ask(&requests, bench)?) {
        mutant.proof = match verdict {
            Value::Bool(true) => Some(Proof::Equivalent),
            Value::Str(error) => Some(Proof::Invalid(error.to_string())),
            _ => None,
        };
    }
    Ok(())
}

fn map_files(paths: &[String], bench: &Bench) -> Result<Vec<FileMap>, Halt> {
    let request = Value::record([("map", paths.iter().map(|path| absolute(path, bench)).collect())]);
    let answer = task::encode(&ask(&[request], bench)?.pop());
    let mut maps: Vec<FileMap> =
        task::decode(&answer).map_err(|error| Halt::Machine(format!("cannot read a coverage map: {error}")))?;
    for (map, path) in maps.iter_mut().zip(paths) {
        map.path = bench.supplies.tree.upload().as_written(path);
    }
    Ok(maps)
}

fn absolute(path: &str, bench: &Bench) -> Value {
    (*bench.built.original.root.join(path).to_string_lossy()).into()
}

fn ask(requests: &[Value], bench: &Bench) -> Result<Vec<Value>, Halt> {
    let replies = bench.start_service(Service::Analysis)?.call(requests, Pace::Everything)?;
    let answers = replies.into_iter().map(|reply| match reply.answer {
        Answer::Output(answer) => Ok(answer),
        Answer::Failed(failure) => Err(Halt::Unusable(format!(
            "cannot read a Python file: {}",
            failure.message.lines().next().unwrap_or_default()
        ))),
        Answer::Rejected(why) => Err(Halt::Machine(why)),
    });
    answers.collect()
}
