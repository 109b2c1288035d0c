//! Makes a campaign's plan: counts its sources, maps its coverage, and lists its mutants.

use morphgrid_engine::campaign::{Equivalence, MutantsSpec};
use morphgrid_engine::contrast::MAX_RELATIONS;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::Lab;
use morphgrid_engine::mutant::{Change, LeftOut, Listing, Mutant};
use morphgrid_engine::strategy::Regroup;
use morphgrid_engine::target::{Answer, Pace, Reply, Target};
use morphgrid_engine::task::{MutationPlan, Plan, Shown};
use morphgrid_engine::value::Value;
use morphgrid_mutation::{Language, UNPARSED};

use super::builds::Woven;
use super::gauge::Gauge;
use super::host::ThreadHost;
use super::rig;
use crate::machine::addresses;
use crate::target::{Probing, has_met_a_point};

const MAX_MUTANTS: usize = 200_000;

pub(super) fn plan(lab: &Lab, host: &mut ThreadHost<'_>) -> Result<Plan, Halt> {
    let (bench, campaign, mut warnings) = (host.bench, lab.campaign(), Vec::new());
    let files = &bench.built.files;
    for opened in [lab.opened()].into_iter().chain(lab.profile()) {
        opened.sources.verify()?;
        warnings.extend_from_slice(&opened.warnings);
    }
    let mutation = campaign.mutants.as_ref().map(|spec| {
        let Listing { mutants, left_out } = list(spec, lab, host, &mut warnings)?;
        let compares_code = !files.switched.is_empty() && spec.equivalence != Equivalence::None;
        let since = spec.since.as_ref().map(|revision| revision.value.clone());
        Ok::<_, Halt>(MutationPlan {
            mode: spec.mode,
            min_score: spec.min_score,
            mutants,
            left_out,
            since,
            compares_code,
        })
    });
    let mutation = mutation.transpose()?;
    let coverage = match (&files.covered[..], &files.compiled_and_covered[..]) {
        ([], []) => None,
        ([], _) => Some(Gauge::maps(bench)?),
        (covered, _) => Some(bench.inspector().maps(covered, bench.supplies.tree.upload())?),
    };
    if campaign.compares_relations && campaign.relations.len() > MAX_RELATIONS {
        warnings.push(format!("there is no `analysis`, as that compares at most {MAX_RELATIONS} relations"));
    }
    if lab.corpus_cases() > lab.count() {
        let (all, used) = (lab.corpus_cases(), lab.count());
        warnings.push(format!("the corpus has {all} cases, and `count` leaves out all but {used}"));
    }
    if campaign.steadies_memory() && !addresses::are_fixed() {
        warnings.push(
            "this machine refuses to turn address randomisation off, so a mutant that reads stray memory may vary"
                .into(),
        );
    }
    Ok(Plan {
        name: campaign.name.clone(),
        seed: campaign.seed,
        count: lab.count(),
        relations: lab.relation_plans(),
        budget: campaign.budget,
        mutation,
        coverage,
        compares_relations: lab.compares_relations(),
        noise: lab.noise(),
        warnings,
        select: lab.guide().and_then(|guide| guide.opening()),
        save: campaign.sources.save.as_ref().filter(|_| campaign.discover.is_none()).map(|name| name.value.clone()),
        ..Plan::default()
    })
}

/// Adds what is known only once the targets have started.
pub(super) fn complete(
    mut plan: Plan,
    lab: &Lab,
    original: &mut dyn Target,
    host: &mut ThreadHost<'_>,
) -> Result<Plan, Halt> {
    if let Some(study) = lab.study() {
        let survey = study.survey(lab, original, host, true)?;
        plan.mutation.iter_mut().for_each(|mutation| mutation.mutants.extend_from_slice(&survey.mutants));
        plan.study = Some(survey.plan);
    }
    if lab.strategy().is_some() {
        let start = Regroup { mutants: plan.mutants().to_vec(), ..Regroup::default() };
        plan.search = Some(rig::take_step(lab, host, |strategy, field| strategy.regroup(&start, field))?.0);
    }
    if lab.campaign().schedule.is_some_and(|schedule| schedule.perturb) && has_nothing_to_delay(lab, original, host)? {
        plan.warnings.push(
            "the first inputs came to no thread, OpenMP or MPI call that could be delayed; \
             a statically linked program cannot be perturbed"
                .into(),
        );
    }
    (0..host.bench.rivals.len()).try_for_each(|position| host.rival(position).map(drop))?;
    Ok(Plan { packages: host.bench.launcher.packages(), python: host.bench.launcher.python_version(), ..plan })
}

/// A target that gives no output has something else to mend first.
fn has_nothing_to_delay(lab: &Lab, original: &mut dyn Target, host: &mut dyn Host) -> Result<bool, Halt> {
    const MOST_TRIED: u64 = 10;
    let mut has_answered = false;
    for case in lab.make_sources(0..lab.count().min(MOST_TRIED), host)? {
        let replies = original.call(&case.sources, Pace::Everything)?;
        has_answered |= replies.iter().any(|reply| matches!(reply.answer, Answer::Output(_)));
        if has_met_a_point() || replies.iter().any(Reply::timed_out) {
            break;
        }
    }
    Ok(has_answered && !has_met_a_point())
}

/// With how each is to run, and what is known of it already.
pub(super) fn list(
    spec: &MutantsSpec,
    lab: &Lab,
    host: &mut ThreadHost<'_>,
    warnings: &mut Vec<String>,
) -> Result<Listing, Halt> {
    let (bench, mut all) = (host.bench, Listing::default());
    let (files, upload) = (&bench.built.files, bench.supplies.tree.upload());
    for tool in crate::tools() {
        let Listing { mutants, left_out } = tool.mutants(spec, &*bench.supplies.tree)?;
        all.mutants.extend(mutants);
        all.left_out.extend(left_out);
    }
    for (path, &line) in &files.broken {
        let file = upload.as_written(path);
        all.mutants.retain(|mutant| !matches!(&mutant.change, Change::Edit(edit) if edit.path == *path));
        all.left_out.retain(|left_out| left_out.file != file);
        all.left_out.push(LeftOut { file, reason: UNPARSED.into(), count: 1, lines: vec![line] });
    }
    if all.mutants.len() > MAX_MUTANTS {
        return Err(Halt::Unusable(format!(
            "the campaign has {} mutants, and the limit is {MAX_MUTANTS}",
            all.mutants.len()
        )));
    }
    bench.inspector().judge(&mut all.mutants, &files.traced, upload)?;

    let is_compiled =
        |mutant: &&mut Mutant| matches!(&mutant.change, Change::Edit(edit) if Language::is_compiled(&edit.path));
    let compiled: Vec<_> = all.mutants.iter_mut().filter(is_compiled).collect();
    if spec.schemata && !compiled.is_empty() {
        let woven = bench.woven()?;
        let flaw = match &*woven {
            Ok(woven) if compiled.iter().all(|mutant| woven.place(&mut Mutant::clone(mutant)).is_none()) => None,
            Ok(woven) => flaw_of(woven, spec, lab, host)?,
            Err(why) => Some(why.clone()),
        };
        match (flaw, &*woven) {
            (None, Ok(woven)) => compiled.into_iter().for_each(|mutant| _ = woven.place(mutant)),
            (flaw, _) => {
                warnings.push(format!(
                    "each mutant needs a build of its own, which is slow, since {}",
                    flaw.unwrap_or_default()
                ));
                compiled
                    .into_iter()
                    .for_each(|mutant| mutant.own_build = Some("the woven build cannot be used".into()));
            }
        }
    }
    Ok(all)
}

/// Notes whether any call hits a probe.
struct Noting(Box<dyn Target>, bool);

impl Target for Noting {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        let replies = self.0.call(inputs, pace)?;
        self.1 |= replies.iter().filter_map(|reply| reply.reach.as_ref()).any(|reach| !reach.is_empty());
        Ok(replies)
    }
}

/// What the first few groups show to be wrong with the woven build, if anything.
fn flaw_of(woven: &Woven, spec: &MutantsSpec, lab: &Lab, host: &mut ThreadHost<'_>) -> Result<Option<String>, Halt> {
    let bench = host.bench;
    let plain = lab.sample(&mut *bench.start_original(None, Probing::Coverage(&[]))?, host)?;
    let trace = |host: &mut ThreadHost<'_>| {
        let mut tracer = Noting(bench.start_tracing(woven)?, false);
        Ok((lab.sample(&mut tracer, host)?, tracer.1))
    };
    let (traced, is_hit) = match trace(host) {
        Err(Halt::Unusable(_)) => return Ok(Some("the target does not start with probes woven in".into())),
        traced => traced?,
    };
    if !is_hit && !woven.is_in_the_program(bench)? {
        let problem = spec.of[0].place.problem("the build makes the same program whatever these files hold");
        return Err(problem.help("name the files that `build` compiles").into());
    }
    let outputs = |Shown { example, .. }: &Shown| (example.source_outputs.clone(), example.followup_outputs.clone());
    let mut held =
        plain.iter().zip(&traced).filter(|(plain, _)| plain.verdict == "held" && lab.campaign().target.deterministic);
    Ok(match held.find(|(plain, traced)| outputs(plain) != outputs(traced)) {
        Some((Shown { example, .. }, _)) => {
            let source = example.sources.first().map(|source| source.preview(80)).unwrap_or_default();
            Some(format!("in a group of {source}, the target gives other outputs with probes woven in"))
        }
        None => (!is_hit).then(|| {
            "the first groups hit no probe; the target may clear its environment, or run none of these files".into()
        }),
    })
}
