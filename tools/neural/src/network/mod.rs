//! A network as a target. It always runs batches of one size, so that an output cannot depend on how work was split.

mod calibrate;
mod fit;
mod gradient;
mod options;
mod process;
mod tray;

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

use morphgrid_engine::campaign::Resources;
use morphgrid_engine::finding::Failure;
use morphgrid_engine::host::Halt;
use morphgrid_engine::study::{Launch, Subject};
use morphgrid_engine::target::{Answer, Pace, Reply, Target};
use morphgrid_engine::value::Value;

pub(crate) use calibrate::Calibration;
pub(crate) use gradient::Objective;
pub(crate) use options::{Options, Scaling};
pub(crate) use process::Taps;

use crate::scores::as_tensor;
use tray::Tray;

/// One of a campaign's networks, as all of a runner's threads know it.
pub(crate) struct Site {
    pub options: Options,
    pub taps: Taps,
    pub resources: Resources,
    /// How many targets stand in `against`.
    pub rivals: usize,
    /// From the survey on.
    pub calibration: OnceLock<Calibration>,
}

#[derive(Clone)]
pub(crate) struct Network {
    pub site: Arc<Site>,
    process: Arc<Mutex<Box<dyn Target>>>,
    tray: Tray,
}

/// One way to run batches.
#[derive(Clone, Copy)]
struct Run<'a> {
    size: usize,
    scaling: &'a Scaling,
}

impl Network {
    pub(crate) fn start(site: Arc<Site>, subject: Subject<'_>, launch: &dyn Launch) -> Result<Self, Halt> {
        let process = Arc::new(Mutex::new(process::start(&site, subject, launch)?));
        let network = Self { site, process, tray: Tray::default() };
        // Another version of the engine may give other last bits.
        if let Some(Calibration { engine: pinned, .. }) = network.site.calibration.get() {
            let description = network.description()?;
            if let Some(own) = description.field("engine").and_then(Value::as_str).filter(|own| own != pinned) {
                return Err(Halt::Machine(format!(
                    "the campaign began on {pinned}, and this worker has {own}; `requirements` gives all the same"
                )));
            }
        }
        Ok(network)
    }

    pub(crate) fn behind(target: &mut dyn Target) -> Option<Self> {
        target.as_any()?.downcast_ref::<Self>().cloned()
    }

    fn calibration(&self) -> Result<&Calibration, Halt> {
        self.site.calibration.get().ok_or_else(|| Halt::Machine("the network was called before the survey".into()))
    }

    /// The reply as a whole, or else what it means for an input that was alone in the request.
    fn ask(&self, request: Value) -> Result<Result<Value, Reply>, Halt> {
        let reply = self.process.lock().expect("a panic aborts").call(&[request], Pace::Everything)?.pop();
        match reply.ok_or_else(|| Halt::Machine("the network's process gave no answer".into()))? {
            Reply { answer: Answer::Output(whole), .. } => Ok(Ok(whole)),
            Reply { answer: Answer::Failed(failure), .. }
                if self.site.resources.gpus > 0 && is_about_the_gpu(&failure.message) =>
            {
                Err(Halt::Machine(format!(
                    "the GPU failed, or is full; a smaller `batch` may help\n{}",
                    failure.message
                )))
            }
            other => Ok(Err(other)),
        }
    }

    fn request(&self, inputs: &[&Value], Run { size, scaling }: Run<'_>) -> Result<Value, Halt> {
        let rows: Vec<_> = inputs.iter().map_while(|input| as_tensor(input)).collect();
        let is_large = rows.first().is_some_and(|row| row.data().len() * size >= tray::LEAST_BYTES);
        let batch = match self.site.options.onnx.as_ref().map(|(_, wanted)| &wanted[..]) {
            // torch scales on its device.
            None if is_large => ("tray", self.tray.fill(&rows, size, None)?),
            Some([only]) if is_large && only.dtype.is_float() => ("tray", self.tray.fill(&rows, size, Some(scaling))?),
            _ => ("inputs", process::stack(inputs, size)),
        };
        Ok(Value::record([batch, ("scaling", scaling.to_value())]))
    }

    /// Runs fitted inputs of one form in one batch.
    fn run_together(&self, inputs: &[&Value], run: Run<'_>) -> Result<Result<Vec<Reply>, Reply>, Halt> {
        Ok(self.ask(self.request(inputs, run)?)?.and_then(|whole| {
            let reply = |at| {
                let output = process::row(whole.field("outputs")?, at, run.size)?;
                Some(Reply { inner: process::inner(&whole, &output, at), ..Answer::Output(output).into() })
            };
            let unbatched =
                || Answer::from(Failure::crash("no batch", "the first axis of its output is not the batch")).into();
            (0..inputs.len()).map(reply).collect::<Option<_>>().ok_or_else(unbatched)
        }))
    }

    /// If the batch fails, only single inputs can tell which is to blame.
    fn run(&self, inputs: &[&Value], run: Run<'_>) -> Result<Vec<Reply>, Halt> {
        match self.run_together(inputs, run)? {
            Ok(replies) => Ok(replies),
            Err(failure) if inputs.len() == 1 => Ok(vec![failure]),
            Err(_) => inputs.chunks(1).map(|one| Ok(self.run(one, run)?.remove(0))).collect(),
        }
    }

    pub(crate) fn call_scaled(&self, inputs: &[Value], pace: Pace, scaling: &Scaling) -> Result<Vec<Reply>, Halt> {
        let (calibration, options) = (self.calibration()?, &self.site.options);
        let fitted: Vec<_> = inputs.iter().map(|input| fit::fit(input, options, &calibration.reading)).collect();
        // Whether an input runs in a batch or alone thus depends on nothing but itself.
        let is_usual = |input: &&Value| pace != Pace::Singly && process::has_form(input, &calibration.usual);
        let usual: Vec<_> = fitted.iter().flatten().filter(is_usual).collect();
        let mut batched = Vec::with_capacity(usual.len());
        for together in usual.chunks(calibration.together) {
            batched.extend(self.run(together, Run { size: calibration.batch, scaling })?);
        }
        let (mut batched, alone) = (batched.into_iter(), Run { size: options.forced_batch().unwrap_or(1), scaling });
        let replies = fitted.iter().map(|input| match input {
            Ok(input) if is_usual(&input) => Ok(batched.next().expect("each input has its reply")),
            Ok(input) => Ok(self.run(&[input], alone)?.remove(0)),
            Err(misfit) => {
                let message = format!("the input does not fit {}: {}\n{}", options.name, misfit.what, misfit.mend);
                Ok(Answer::from(Failure::crash("unfit input", message)).into())
            }
        });
        replies.collect()
    }
}

fn is_about_the_gpu(message: &str) -> bool {
    ["out of memory", "Failed to allocate memory", "ALLOC_FAILED", "uncorrectable ECC"]
        .iter()
        .any(|words| message.contains(words))
}

impl Target for Network {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        self.call_scaled(inputs, pace, &self.site.options.scaling)
    }

    fn fixed_batch(&self) -> Option<usize> {
        self.site.calibration.get().filter(|it| it.is_steady).map(|it| it.together)
    }

    fn share(&self) -> Option<Box<dyn Target>> {
        Some(Box::new(self.clone()))
    }

    fn as_any(&mut self) -> Option<&mut dyn Any> {
        Some(self)
    }
}
