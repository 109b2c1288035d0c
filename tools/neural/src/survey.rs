//! The first look at a campaign's networks and sources.

use morphgrid_engine::group::Group;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::Lab;
use morphgrid_engine::study::{NetworkPlan, Opaque, StudyPlan, Survey};
use morphgrid_engine::tally::Executions;
use morphgrid_engine::target::{Answer, Pace, Reply, Target};

use crate::accuracy::{accuracy, doubt_about_scaling, mean_squared_error};
use crate::brief::Brief;
use crate::coverage::{self, Layers, Profile, Profiler};
use crate::fuzz;
use crate::network::{Calibration, Network};
use crate::study::NeuralStudy;

const SOURCES_TO_CALIBRATE_ON: u64 = 16;
const SOURCES_FOR_ACCURACY: u64 = 64;
const SOURCES_FOR_THE_ERROR: u64 = 1_024;
/// Inputs are run this many at a time, so that they need not all be in memory.
pub(crate) const AT_A_TIME: usize = 256;

/// The first `wanted` of 0 to `count` in an order that is spread all over, since files are often sorted by class.
pub(crate) fn spread(count: u64, wanted: u64) -> impl Iterator<Item = u64> {
    let coprime = |step: &u64| {
        std::iter::successors(Some((count, *step)), |&(a, b)| (b > 0).then(|| (b, a % b))).last() == Some((1, 0))
    };
    let step = ((count as f64 * 0.618) as u64..).find(coprime).unwrap_or(1);
    (0..wanted.min(count)).map(move |at| (u128::from(at) * u128::from(step) % u128::from(count)) as u64)
}

pub(crate) fn run(
    study: &NeuralStudy,
    lab: &Lab,
    target: &mut dyn Target,
    host: &mut dyn Host,
    in_full: bool,
) -> Result<Survey, Halt> {
    let (mut plan, network) =
        (StudyPlan { media: lab.setting().media(), ..StudyPlan::default() }, Network::behind(target));
    let calibrations = calibrate(study, lab, network.as_ref(), host)?;
    let mut brief = Brief { calibrations, ..Brief::default() };
    study.take_over(lab, brief.clone())?;
    let (own, calls) = (brief.calibrations[0].clone(), &mut plan.opening.executions);
    plan.warnings.extend(brief.calibrations.iter().flatten().flat_map(|it| it.warnings.clone()));

    if lab.campaign().sources.labels.is_some() {
        let mut first = |count| study.cases.get(spread(lab.distinct_sources(), count), lab, target, host, calls);
        if first(1)?.iter().all(|case| accuracy(std::slice::from_ref(case)).is_none()) {
            brief.squared_error = mean_squared_error(&first(SOURCES_FOR_THE_ERROR)?);
        } else if let Some(network) = network.as_ref().filter(|_| in_full) {
            plan.warnings.extend(doubt_about_scaling(network, &first(SOURCES_FOR_ACCURACY)?)?);
        }
    }
    if let Some((coverage, own)) = study.coverage.as_ref().zip(own.as_ref()).filter(|_| in_full) {
        brief.profile = Some(profile(coverage, own, lab, target, host, calls)?);
    }
    plan.brief = Opaque::pack(&brief);
    study.take_over(lab, brief)?;
    if !in_full {
        return Ok(Survey::default());
    }

    if let Some(gauge) = study.gauge.get() {
        plan.criteria = gauge.criteria.iter().map(|it| (it.name.clone(), gauge.total(it.kind))).collect();
    }
    plan.grain = own.as_ref().map_or(1, |own| own.together as u64);
    plan.network = own.map(|Calibration { engine, device, batch, layers, .. }| {
        let layers = layers.into_iter().map(|(name, neurons)| (name, neurons as u64)).collect();
        NetworkPlan { engine, device, batch: batch as u64, layers }
    });
    if let Some(options) = &study.fuzz {
        plan.warnings.extend(options.warnings(lab.campaign()));
        plan.rounds = Some(fuzz::open(options, study, lab, target, host, &mut plan.opening)?);
    }
    plan.opening.probes = target.take_probes();
    let mut mutants = Vec::new();
    if let Some((options, network)) = study.mutants.as_ref().zip(network) {
        mutants = options.list(&network.sites()?, lab.campaign().seed);
        if mutants.is_empty() {
            let problem = network.site.options.place.problem("no layer of the model suits the operators of [mutants]");
            return Err(problem
                .help(
                    "they need convolutions, dense or recurrent layers whose weights are floats; `layer_removal` needs \
                       as many inputs as neurons, and `activation_removal` in torch an activation that is a module",
                )
                .into());
        }
    }
    Ok(Survey { plan, mutants })
}

fn calibrate(
    study: &NeuralStudy,
    lab: &Lab,
    own: Option<&Network>,
    host: &mut dyn Host,
) -> Result<Vec<Option<Calibration>>, Halt> {
    let named = |case: Group| {
        let name = lab.opened().file_of(case.index).map_or_else(|| format!("source {}", case.index), str::to_owned);
        Some((name, case.sources.into_iter().next()?))
    };
    let sources = lab.make_sources(spread(lab.distinct_sources(), SOURCES_TO_CALIBRATE_ON), host)?;
    let (sources, layout) = (Vec::from_iter(sources.into_iter().filter_map(named)), lab.setting().media().layout);
    let calibrations = study.sites.iter().enumerate().map(|(position, site)| {
        let network = match (site, position) {
            (None, _) => None,
            (_, 0) => own.cloned(),
            _ => Network::behind(host.rival(position - 1)?),
        };
        network.map(|network| network.calibrate(&sources, layout, lab.campaign().sources.labels.is_some())).transpose()
    });
    calibrations.collect()
}

fn profile(
    coverage: &coverage::Options,
    calibration: &Calibration,
    lab: &Lab,
    target: &mut dyn Target,
    host: &mut dyn Host,
    calls: &mut Executions,
) -> Result<Profile, Halt> {
    let (layers, problem) = (Layers::of(calibration), |why: String| coverage.place.problem(why));
    if layers.neurons() == 0 {
        return Err(problem("no neurons were found in the model".into()).help("name some in `layers`").into());
    }
    if let Some(stray) =
        coverage.criteria.iter().find(|it| it.kind.state_parts().is_some() && calibration.state_units == 0)
    {
        let why = format!("`{}` needs an LSTM, GRU or RNN among the layers, and there is none", stray.name);
        return Err(problem(why).help("remove that criterion").into());
    }
    let mut profiler = Profiler::new(&coverage.criteria, layers.clone(), calibration.state_units);
    let Some(cases) = lab.profile().filter(|_| coverage.criteria.iter().any(|it| it.kind.needs_a_profile())) else {
        return Ok(Profile::default());
    };
    let count = cases.sources.case_count().unwrap_or(0);
    for indices in Vec::from_iter(spread(count, count)).chunks(AT_A_TIME.max(calibration.batch)) {
        let mut made: Vec<_> = indices.iter().map(|&index| Group::new(index, 0, Default::default())).collect();
        cases.sources.make(&mut made, host)?;
        let inputs: Vec<_> = made.into_iter().flat_map(|case| case.sources).collect();
        calls.run += inputs.len() as u64;
        for (&index, Reply { answer, inner, .. }) in indices.iter().zip(target.call(&inputs, Pace::Everything)?) {
            if let Answer::Failed(failure) = answer {
                let why = format!(
                    "case {index} of the profile, in {}, cannot be run",
                    cases.file_of(index).unwrap_or_default()
                );
                return Err(Halt::Unusable(format!("{}\n{}", problem(why), failure.message)));
            }
            let inner = inner.map(|it| it.floats()).filter(|it| it.iter().all(|number| number.is_finite()));
            inner.as_deref().and_then(|inner| layers.sample(inner)).into_iter().for_each(|sample| profiler.add(sample));
        }
    }
    if profiler.is_empty() {
        let file = cases.file_of(0).unwrap_or_default();
        return Err(problem(format!("no case of the profile, in {file}, gives finite neurons"))
            .help("look for NaN in its numbers and in the model's weights, and check `divide` and `std`")
            .into());
    }
    Ok(profiler.finish())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_spread_order_has_every_index_once() {
        for count in [1, 2, 6, 1_000, 1_024] {
            let mut order: Vec<_> = super::spread(count, u64::MAX).collect();
            order.sort_unstable();
            assert_eq!(order, Vec::from_iter(0..count));
        }
    }
}
