//! Tries a network on some sources, to find a size of batch in which each input's output is its own alone.

use morphgrid_engine::campaign::Layout;
use morphgrid_engine::host::Halt;
use morphgrid_engine::message;
use morphgrid_engine::target::{Answer, Reply};
use morphgrid_engine::value::Value;
use serde::{Deserialize, Serialize};

use super::fit::{self, Misfit, Reading};
use super::options::{MAX_BATCH, Scaling};
use super::process::{self, Form};
use super::{Network, Run};
use crate::mutants;
use crate::scores::{as_tensor, scores};

/// A batch has about this many elements. On the processor, its feature maps then still fit the cache.
const BATCH_ELEMENTS: usize = 1 << 15;
const BATCH_ELEMENTS_ON_A_GPU: usize = 1 << 23;
const BATCH_OF_TEXTS: usize = 8;
/// A request and its reply must each stay well within the limit on one value.
const MOST_BATCH_BYTES: usize = 32 << 20;
/// A network that fails on this many sources, from the first on, is taken to be set up wrongly.
const SOURCES_TRIED: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub engine: String,
    pub device: String,
    pub batch: usize,
    /// How many distinct inputs a batch may hold.
    pub together: usize,
    /// That of the inputs that are batched.
    pub(super) usual: Form,
    pub(super) reading: Reading,
    /// Whether it gave the same answer twice.
    pub is_steady: bool,
    pub layers: Vec<(String, usize)>,
    /// The width of a recurrent state; 0 if there is none.
    pub state_units: usize,
    pub warnings: Vec<String>,
}

impl Network {
    /// Each source comes with what to call it in a message.
    pub(crate) fn calibrate(
        &self,
        sources: &[(String, Value)],
        layout: Option<Layout>,
        has_labels: bool,
    ) -> Result<Calibration, Halt> {
        let (options, on_gpu) = (&self.site.options, self.site.resources.gpus > 0);
        let alone = Run { size: options.forced_batch().unwrap_or(1), scaling: &options.scaling };
        let source = sources.first().map(|(_, source)| source);
        let mut reading = Reading::of(source, layout, has_labels);
        let (first, whole) = match self.first_that_runs(sources, &reading, alone) {
            // Only the module knows whether a list of integers is measurements or tokens.
            Err(halt @ Halt::Unusable(_)) if options.onnx.is_none() && source.and_then(Value::as_list).is_some() => {
                reading.keeps_integers = true;
                self.first_that_runs(sources, &reading, alone).map_err(|_| halt)?
            }
            other => other?,
        };
        let usual = process::form(&first);
        let mut mates: Vec<_> =
            sources.iter().filter_map(|(_, source)| fit::fit(source, options, &reading).ok()).collect();
        mates.retain(|mate| process::has_form(mate, &usual));

        let elements: usize = usual.iter().map(|(.., shape)| shape.iter().product::<usize>()).sum();
        let fitting = match (elements, on_gpu) {
            (0, _) => BATCH_OF_TEXTS << if on_gpu { 3 } else { 0 },
            (_, true) => (BATCH_ELEMENTS_ON_A_GPU / elements).next_power_of_two().min(MAX_BATCH / 4),
            (_, false) => (BATCH_ELEMENTS / elements).next_power_of_two().clamp(4, 256),
        };
        let most = (MOST_BATCH_BYTES / first.size().max(whole.size() / alone.size)).max(1);
        let wanted = options.forced_batch().unwrap_or(options.batch.unwrap_or(fitting).min(most));

        let answer = |input| Ok::<_, Halt>(self.run(&[input], alone)?.remove(0));
        let (once, again) = (answer(&first)?, answer(&first)?);
        let is_steady = is_same(&once, &again);
        let flaw = if wanted > 1 && is_steady {
            self.flaw_of_batches(&first, &once, &mates, Run { size: wanted, ..alone })?
        } else {
            None
        };
        let together = if is_steady && flaw.is_none() { wanted } else { 1 };

        let description = self.description()?;
        let text = |key| description.field(key).and_then(Value::as_str).unwrap_or_default().to_owned();
        let layer = |layer: &Value| {
            Some((layer.as_list()?.first()?.as_str()?.into(), layer.as_list()?.get(1)?.as_i64()? as usize))
        };
        let is_fixed = options.onnx.as_ref().is_some_and(|(_, inputs)| inputs[0].batch == Some(1));
        let advice = if is_fixed { "; export it with a dynamic batch" } else { "" };
        let slow =
            flaw.map(|flaw| format!("{} runs one input at a time, which is slow, since {flaw}{advice}", options.name));
        let unclear =
            matches!(&once.answer, Answer::Output(output @ Value::Dict(_)) if scores(output).is_none()).then(|| {
                format!(
                    "{} has several outputs that could be its scores, so labels and margins are unknown; set `output`",
                    options.name
                )
            });
        let states = whole.field("states").and_then(as_tensor);
        Ok(Calibration {
            engine: text("engine"),
            device: text("device"),
            batch: together.max(alone.size),
            together,
            usual,
            reading,
            is_steady,
            layers: whole
                .field("layers")
                .and_then(Value::as_list)
                .unwrap_or_default()
                .iter()
                .filter_map(layer)
                .collect(),
            state_units: states.and_then(|states| states.shape().last().copied()).unwrap_or(0),
            warnings: slow.into_iter().chain(unclear).collect(),
        })
    }

    pub(super) fn description(&self) -> Result<Value, Halt> {
        self.ask(Value::record([]))?.map_err(|_| Halt::Machine("the network's process cannot describe itself".into()))
    }

    /// The layers that a mutant can change.
    pub(crate) fn sites(&self) -> Result<Vec<mutants::Site>, Halt> {
        Ok(message::decode(&message::encode(&self.description()?.field("sites"))).map_err(std::io::Error::from)?)
    }

    /// Fitted, and with the whole reply to it.
    fn first_that_runs(
        &self,
        sources: &[(String, Value)],
        reading: &Reading,
        alone: Run<'_>,
    ) -> Result<(Value, Value), Halt> {
        let (options, mut complaint) = (&self.site.options, None);
        for (name, source) in sources.iter().take(SOURCES_TRIED) {
            let input = fit::fit(source, options, reading).map_err(|Misfit { what, mend }| {
                options.place.problem(format!("{name} does not fit {}: {what}", options.name)).help(mend)
            })?;
            match self.ask(self.request(&[&input], alone)?)? {
                Ok(whole) => return Ok((input, whole)),
                Err(reply) => complaint = complaint.or(Some((name, input, reply))),
            }
        }
        let Some((name, input, reply)) = complaint else {
            return Err(options
                .place
                .problem("none of the first sources could be made")
                .help("`morphgrid check` shows why")
                .into());
        };
        let what = as_tensor(&input).map(|it| format!(", which is {} of shape {:?}", it.dtype().name(), it.shape()));
        let problem = options.place.problem(format!("{} cannot run {name}{}", options.name, what.unwrap_or_default()));
        let shape = as_tensor(&input).and_then(|tensor| <[usize; 3]>::try_from(tensor.shape()).ok());
        let stays_integer = as_tensor(&input).is_some_and(|it| !it.dtype().is_float() && it.dtype().width() > 1)
            && options.onnx.is_none()
            && options.scaling == Scaling::default();
        let help = match shape.and_then(Layout::of_shape).filter(|_| options.onnx.is_none()) {
            _ if stays_integer => {
                "integers wider than a byte stay integers; if it takes floats, set `divide`, if only to 1"
            }
            Some(Layout::Hwc) => {
                r#"its channels seem to come last: add layout = "hwc" to [sources], and they are moved"#
            }
            Some(Layout::Chw) => {
                "for pictures, `channels` and `size` in [sources] set the shape; with `layout`, a module gets its channels first"
            }
            None => "give it sources of the shape and type that it takes",
        };
        Err(Halt::Unusable(format!("{}\n{}", problem.help(help), complaint_in(&reply))))
    }

    /// What shows that batches cannot be trusted, if anything does. `alone` is the reply to `first`.
    fn flaw_of_batches(
        &self,
        first: &Value,
        alone: &Reply,
        mates: &[Value],
        run: Run<'_>,
    ) -> Result<Option<String>, Halt> {
        let copies = |input| self.run_together(&vec![input; run.size], run);
        let of_first = match copies(first)? {
            Ok(replies) => replies,
            Err(reply) => {
                let complaint = complaint_in(&reply);
                return Ok(Some(format!("a batch fails: {}", complaint.lines().next().unwrap_or_default())));
            }
        };
        if !matches!((&of_first[0].answer, &alone.answer), (Answer::Output(a), Answer::Output(b)) if are_near(a, b)) {
            return Ok(Some("it gives other outputs in a batch".into()));
        }
        // The smallest is the likeliest to be padded or scaled to suit the others.
        let smallest = mates.iter().min_by_key(|mate| mate.size()).unwrap_or(first);
        let mut mixed: Vec<_> =
            [first, smallest].into_iter().chain(mates.iter().rev().cycle()).take(run.size).collect();
        let (before, of_smallest) = (self.run(&mixed, run)?, self.run(&[smallest], run)?);
        mixed.rotate_left(1);
        let mut after = self.run(&mixed, run)?;
        after.rotate_right(1);
        let is_own = of_first.iter().all(|reply| is_same(reply, &before[0]))
            && is_same(&of_smallest[0], &before[1])
            && before.iter().zip(&after).all(|(before, after)| is_same(before, after));
        Ok((!is_own).then(|| "an input's output depends on the rest of its batch, if only in its last bits".into()))
    }
}

fn complaint_in(reply: &Reply) -> String {
    match &reply.answer {
        Answer::Failed(failure) => failure.message.clone(),
        Answer::Rejected(reason) => reason.clone(),
        Answer::Output(_) => String::new(),
    }
}

fn is_same(a: &Reply, b: &Reply) -> bool {
    a.answer.agrees_with(&b.answer) && a.inner == b.inner
}

/// Within rounding, which in half precision is large.
fn are_near(a: &Value, b: &Value) -> bool {
    if let (Value::Dict(a), Value::Dict(b)) = (a, b) {
        return a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| are_near(&a.1, &b.1));
    }
    let Some((a, b)) = scores(a).zip(scores(b)) else { return a == b };
    let tolerance = 1e-2 * b.iter().filter(|it| it.is_finite()).fold(1e-6, |widest, score| score.abs().max(widest));
    a.len() == b.len()
        && a.iter().zip(&b).all(|(a, b)| (a - b).abs() <= tolerance || a == b || (a.is_nan() && b.is_nan()))
}
