//! The sources that candidates are tried on, each run once: random ones, and boundary cases.

use morphgrid_engine::campaign::SourcesKind;
use morphgrid_engine::draws::{Choice, Draws, Number, Streams};
use morphgrid_engine::group::Group;
use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::target::{Answer, Pace, Target};
use morphgrid_engine::value::Value;

use crate::shape::Shape;

const SAMPLES: u64 = 200;
const BATCH: usize = 256;

#[derive(Clone)]
pub(crate) struct Case {
    pub input: Value,
    pub output: Value,
}

pub(crate) struct Cases {
    pub target: Box<dyn Target>,
    /// Those that have an output. A source that fails says nothing of a relation.
    pub random: Vec<Case>,
    pub boundary: Vec<Case>,
    pub input: Shape,
    pub output: Shape,
    next_index: u64,
}

impl Cases {
    pub(crate) fn new(field: &mut Field<'_>) -> Result<Self, Halt> {
        let (target, input, output) = (field.rig.original()?, Shape::Other, Shape::Other);
        let mut cases = Self { target, random: Vec::new(), boundary: Vec::new(), input, output, next_index: 0 };
        let trouble = cases.extend_to(SAMPLES, field)?;
        if cases.random.len() < SAMPLES as usize / 10 {
            let (answered, why) = (cases.random.len(), trouble.unwrap_or_default());
            return Err(Halt::Unusable(format!(
                "only {answered} of the first {SAMPLES} sources give an output, too few to find relations by: {why}"
            )));
        }
        cases.input = Shape::of(&Vec::from_iter(cases.random.iter().map(|case| &case.input)));
        cases.output = Shape::of(&Vec::from_iter(cases.random.iter().map(|case| &case.output)));
        Ok(cases)
    }

    /// Gives what went wrong with one of them, if anything did.
    pub(crate) fn extend_to(&mut self, end: u64, field: &mut Field<'_>) -> Result<Option<String>, Halt> {
        let made = field.lab.make_sources(self.next_index..end, field.host)?;
        self.next_index = self.next_index.max(end);
        let (cases, trouble) = self.run(made, field)?;
        self.random.extend(cases);
        Ok(trouble)
    }

    /// Random tapes with some of their draws at special values, or equal to earlier ones.
    pub(crate) fn add_boundaries(&mut self, count: u64, field: &mut Field<'_>) -> Result<(), Halt> {
        if !self.boundary.is_empty() || !matches!(field.lab.campaign().sources.kind, SourcesKind::Generate(_)) {
            return Ok(());
        }
        let (streams, sources) =
            (Streams::of_relation(field.lab.campaign().seed, "[boundaries]"), &field.lab.opened().sources);
        let mut usual = Vec::from_iter((0..count).map(|index| Group::new(index, 1, streams.at(index).recorded())));
        sources.make(&mut usual, field.host)?;
        let mut edged = Vec::from_iter(usual.iter().map(|group| {
            let random = &mut streams.at(count + group.index);
            Group::new(
                group.index,
                2,
                Draws::steered(edged(group.draws.choices().unwrap_or_default(), random), random.word()),
            )
        }));
        sources.make(&mut edged, field.host)?;
        self.boundary = self.run(edged, field)?.0;
        Ok(())
    }

    fn run(&mut self, made: Vec<Group>, field: &mut Field<'_>) -> Result<(Vec<Case>, Option<String>), Halt> {
        let failure =
            made.iter().find(|group| group.went_wrong()).map(|group| morphgrid_engine::finding::Example::of(group, 0));
        let (mut cases, mut trouble) = (Vec::new(), failure.and_then(|it| it.message));
        for inputs in Vec::from_iter(made.into_iter().flat_map(|group| group.sources)).chunks(BATCH) {
            let replies = self.target.call(inputs, Pace::StopAtTimeout)?;
            field.executions.run += replies.len() as u64;
            for (input, reply) in inputs.iter().zip(replies) {
                match reply.answer {
                    Answer::Output(output) if !output.holds_nan() => cases.push(Case { input: input.clone(), output }),
                    other => {
                        trouble = trouble
                            .or_else(|| Some(format!("for {} the target gave {}", input.preview(80), other.summary())))
                    }
                }
            }
        }
        Ok((cases, trouble))
    }
}

fn edged(choices: &[Choice], random: &mut Draws) -> Vec<Number> {
    let (share, repeats, mut script) = (random.unit().sqrt(), random.unit(), Vec::<Number>::new());
    for &choice in choices {
        let mut specials = choice.special_values();
        // Nearly any identity of real numbers breaks among the floats next to zero, and that is no news.
        specials.retain(|it| !matches!(it, Number::Float(it) if *it != 0.0 && it.abs() < 1e-9));
        script.push(match script.last() {
            _ if random.unit() >= share || specials.is_empty() => choice.number(),
            Some(&last) if script.len() > 1 && random.unit() < repeats => last,
            _ => specials[random.index(specials.len()).min(random.index(specials.len()))],
        });
    }
    script
}
