//! How a network's sources stood up, and what its neurons covered.

use morphgrid_engine::measures::{Measures, Robustness};
use morphgrid_engine::study::{NetworkPlan, StudyPlan};
use morphgrid_engine::task::Plan;

use crate::text::{counted, percent, thousands};
use crate::{Criterion, FailingGroup, Layer, Neural};

pub(crate) fn criteria(study: &StudyPlan, measures: &Measures) -> Vec<(String, Criterion)> {
    let criterion = |name: &String, total| (name.clone(), Criterion { covered: measures.covered(name), total });
    study.criteria.iter().map(|(name, total)| criterion(name, *total)).collect()
}

impl Neural {
    pub(crate) fn new(plan: &Plan, network: Option<&NetworkPlan>, measured: &Robustness) -> Self {
        let share = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        let Robustness { tried, failing, labelled, correct, .. } = measured;
        let failures = measured.failures.iter().map(|(&source, group)| FailingGroup {
            source,
            relation: plan.relations.get(group.relation as usize).map(|relation| relation.name.clone()),
            index: group.index,
            draws: group.draws.clone(),
        });
        let layers = network.iter().flat_map(|network| &network.layers);
        Self {
            sources: tried.count(),
            failing_sources: failing.count(),
            success_rate: share(failing.count(), tried.count()),
            invalid_mutation_rate: share(measured.invalid_mutations, measured.mutations),
            mean_distortion: share(measured.distortion_sum, measured.distortions).map(|millionths| millionths / 1e6),
            queries: measured.queries,
            queries_per_failure: share(measured.queries, measured.failing_groups),
            accuracy: share(correct.count(), labelled.count()),
            robust_accuracy: share(correct.count_without(failing), labelled.count()),
            guided: plan.rounds().is_some(),
            engine: network.map(|network| network.engine.clone()),
            device: network.map(|network| network.device.clone()),
            batch: network.map(|network| network.batch),
            layers: layers.map(|(name, neurons)| Layer { name: name.clone(), neurons: *neurons }).collect(),
            failures: failures.collect(),
        }
    }

    /// Its figures for reading, each with a title.
    pub(crate) fn lines(&self) -> Vec<(&'static str, String)> {
        let failing = self.success_rate.map(|rate| {
            format!("{} of {} failing ({})", thousands(self.failing_sources), thousands(self.sources), percent(rate))
        });
        let sources = [
            failing,
            self.accuracy.map(|share| format!("accuracy {}", percent(share))),
            self.robust_accuracy.map(|share| format!("robust accuracy {}", percent(share))),
        ];
        let search = [
            self.queries_per_failure.map(|each| format!("{each:.1} queries for each failure")),
            self.mean_distortion.map(|mean| format!("mean distortion {mean:.3}")),
            self.invalid_mutation_rate
                .filter(|_| self.guided)
                .map(|rate| format!("{} of mutations invalid", percent(rate))),
        ];
        let neurons: u64 = self.layers.iter().map(|layer| layer.neurons).sum();
        let network = [
            self.engine.as_ref().zip(self.device.as_ref()).map(|(engine, device)| format!("{engine} on {device}")),
            self.batch.map(|batch| format!("batches of {batch}")),
            (neurons > 0)
                .then(|| format!("{} in {}", counted(neurons, "neuron"), counted(self.layers.len() as u64, "layer"))),
        ];
        let lines = [("network", network), ("sources", sources), ("search", search)].into_iter();
        let lines = lines.map(|(title, parts)| (title, parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")));
        lines.filter(|(_, line)| !line.is_empty()).collect()
    }
}
