//! This tool's part in one campaign.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};

use morphgrid_engine::campaign::{Campaign, RelationKind, TargetKind};
use morphgrid_engine::files::Files;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::lab::{Lab, Part};
use morphgrid_engine::measures::Measures;
use morphgrid_engine::relation::Relation;
use morphgrid_engine::study::{Guide, Launch, Opaque, Study, Subject, Survey};
use morphgrid_engine::target::Target;

use crate::brief::Brief;
use crate::coverage::{self, Gauge, Layers};
use crate::fuzz::{self, Fuzzer};
use crate::network::{self, Network, Site, Taps};
use crate::oracles::MEASURED_ERROR;
use crate::{accuracy, mutants, robustness, search, survey};

pub(crate) fn is_needed_by(campaign: &Campaign) -> bool {
    let searches =
        campaign.relations.iter().any(|it| matches!(&it.kind, RelationKind::Tool(usage) if search::offers(usage)));
    searches || campaign.fuzz.is_some() || campaign.targets().any(|it| matches!(it.kind, TargetKind::Network(_)))
}

pub(crate) struct NeuralStudy {
    /// For the target and then for each rival, if it is a network.
    pub sites: Vec<Option<Arc<Site>>>,
    pub coverage: Option<coverage::Options>,
    pub fuzz: Option<fuzz::Options>,
    pub mutants: Option<mutants::Options>,
    pub gauge: OnceLock<Gauge>,
    pub cases: fuzz::Cases,
    /// The one that it has taken over.
    brief: Mutex<Option<Opaque>>,
}

impl NeuralStudy {
    pub(crate) fn new(campaign: &Campaign, files: &dyn Files) -> Result<Self, Halt> {
        let fuzz = campaign.fuzz.as_ref().map(|table| fuzz::Options::read(table, campaign)).transpose()?;
        let coverage =
            coverage::Options::read(campaign.criteria.as_ref(), fuzz.as_ref().and_then(fuzz::Options::criterion))?;
        let taps = Taps {
            layers: coverage.as_ref().map(|it| it.layers.clone()).or(search::need_gradients(campaign)?.then(Vec::new)),
            states: coverage.iter().flat_map(|it| &it.criteria).any(|it| it.kind.state_parts().is_some()),
        };
        let rivals = campaign.targets().count() - 1;
        let sites = campaign.targets().enumerate().map(|(position, target)| {
            let TargetKind::Network(spec) = &target.kind else { return Ok(None) };
            Ok(Some(Arc::new(Site {
                options: network::Options::read(spec, files)?,
                taps: if position == 0 { taps.clone() } else { Taps::default() },
                resources: campaign.resources.clone(),
                rivals,
                calibration: OnceLock::new(),
            })))
        });
        let of_the_model = campaign.mutants.as_ref().and_then(|mutants| mutants.of_the_model.as_ref());
        Ok(Self {
            sites: sites.collect::<Result<_, Halt>>()?,
            coverage,
            fuzz,
            mutants: of_the_model.map(mutants::Options::read).transpose()?,
            gauge: OnceLock::new(),
            cases: fuzz::Cases::default(),
            brief: Mutex::default(),
        })
    }

    pub(crate) fn take_over(
        &self,
        lab: &Lab,
        Brief { calibrations, profile, squared_error }: Brief,
    ) -> Result<(), Halt> {
        for (site, given) in self.sites.iter().zip(calibrations).filter_map(|(site, given)| site.as_ref().zip(given)) {
            if *site.calibration.get_or_init(|| given.clone()) != given {
                return Err(another_survey());
            }
        }
        squared_error.map(|mean| lab.setting().remember(MEASURED_ERROR, mean));
        let calibration = self.sites[0].as_ref().and_then(|site| site.calibration.get());
        if let (Some(coverage), Some(profile), Some(calibration)) = (&self.coverage, profile, calibration) {
            let gauge = Gauge::new(&coverage.criteria, Layers::of(calibration), profile);
            let help = "choose fewer `layers`, or a smaller number";
            let _ = self.gauge.set(gauge.map_err(|why| coverage.place.problem(why).help(help))?);
        }
        Ok(())
    }
}

fn another_survey() -> Halt {
    Halt::Machine("this worker has prepared the campaign otherwise than the one whose plan counts".into())
}

impl Study for NeuralStudy {
    fn wanted_shape(&self) -> Option<Vec<Option<usize>>> {
        match &self.sites[0].as_ref()?.options.onnx.as_ref()?.1[..] {
            [only] => only.shape.clone(),
            _ => None,
        }
    }

    fn start(&self, subject: Subject<'_>, launch: &dyn Launch) -> Result<Box<dyn Target>, Halt> {
        let site = self.sites[subject.rival.map_or(0, |rival| rival + 1)].clone();
        Ok(Box::new(Network::start(
            site.ok_or_else(|| Halt::Machine("that target is no network".into()))?,
            subject,
            launch,
        )?))
    }

    fn survey(&self, lab: &Lab, target: &mut dyn Target, host: &mut dyn Host, in_full: bool) -> Result<Survey, Halt> {
        static SURVEYED: &str = "neural.surveyed";
        if !in_full && lab.setting().recall::<()>(SURVEYED).is_some() {
            return Ok(Survey::default());
        }
        let survey = survey::run(self, lab, target, host, in_full)?;
        lab.setting().remember(SURVEYED, ());
        Ok(survey)
    }

    fn brief(&self, lab: &Lab, given: &Opaque) -> Result<(), Halt> {
        let mut known = self.brief.lock().expect("a panic aborts");
        match &*known {
            Some(known) if known == given => Ok(()),
            Some(_) => Err(another_survey()),
            None => self.take_over(lab, Opaque::unpack(given)?).map(|()| *known = Some(given.clone())),
        }
    }

    fn explain(&self, group: &mut Group) {
        robustness::explain(group);
    }

    fn measure(&self, lab: &Lab, parts: &[Part<'_>], measures: &mut Measures) {
        let (mut inner, mut seen) = (Vec::new(), HashSet::new());
        for (part, group) in parts.iter().flat_map(|part| part.groups.iter().map(move |group| (part, group))) {
            let (case, notes) = (lab.opened().case_of(group.source_index()), group.notes());
            if !matches!(group.verdict, Some(Verdict::Skipped(_))) {
                robustness::count_source(
                    case,
                    group.source_outputs.first(),
                    notes.label.as_ref(),
                    &mut measures.robustness,
                );
            }
            robustness::count_group(case, part.position, group, &mut measures.robustness);
            // Relations share the call of their source.
            let is_new = |it: &&Arc<_>| notes.source.is_some() || seen.insert(Arc::as_ptr(it));
            inner.extend(notes.inner.iter().filter(is_new).map(|it| it.as_floats()));
        }
        if let Some(gauge) = self.gauge.get() {
            gauge.measure(&Vec::from_iter(inner.iter().filter_map(|it| gauge.layers.sample(it))), measures);
        }
    }

    fn vet(
        &self,
        lab: &Lab,
        original: &mut dyn Target,
        mutant: &mut dyn Target,
        host: &mut dyn Host,
    ) -> Result<(), Halt> {
        let least = self.mutants.as_ref().map_or(0.0, |mutants| mutants.min_accuracy);
        accuracy::vet(&self.cases, least, lab, original, mutant, host)
    }

    fn guide(self: Arc<Self>, campaign: &Campaign, relations: &[Arc<dyn Relation>]) -> Option<Box<dyn Guide>> {
        Some(Box::new(Fuzzer::new(self.fuzz.clone()?, self.clone(), campaign, relations)))
    }
}
