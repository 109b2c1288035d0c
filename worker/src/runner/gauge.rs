//! Measures the coverage of compiled files. The inputs go to a second build as well, so that verdicts come from the
//! user's own, with its own flags.

use morphgrid_engine::bitmap::Bitmap;
use morphgrid_engine::coverage::FileMap;
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Pace, Reply, Target, Trouble};
use morphgrid_engine::value::Value;
use tempfile::TempDir;

use super::bench::Bench;
use super::builds::Woven;
use crate::target::{Probing, Start};

pub(super) struct Gauge {
    twin: Box<dyn Target>,
    /// Where gcov's counts go. Without it, the twin's replies say what they reached.
    counts: Option<TempDir>,
    /// They go to the twin together, so that a server sees a whole shard, as the original's does.
    inputs: Vec<Value>,
}

fn with_probes<T>(bench: &Bench, work: impl FnOnce(&Woven) -> Result<T, Halt>) -> Result<T, Halt> {
    let place = &bench.supplies.campaign.coverage[0].place;
    work(
        bench
            .woven()?
            .as_ref()
            .as_ref()
            .map_err(|why| place.problem(format!("coverage cannot be measured, as {why}")))?,
    )
}

impl Gauge {
    pub(super) fn maps(bench: &Bench) -> Result<Vec<FileMap>, Halt> {
        let (tree, paths) = (&*bench.supplies.tree, bench.built.files.compiled_and_covered.iter());
        match &*bench.gcov()? {
            Some(gcov) => Ok(gcov.maps(tree)),
            None => with_probes(bench, |woven| {
                Ok(paths.map(|it| woven.schemata.map(it, tree.upload().as_written(it))).collect())
            }),
        }
    }

    pub(super) fn start(bench: &Bench) -> Result<Self, Halt> {
        let (twin, counts) = match &*bench.gcov()? {
            Some(gcov) => {
                let counts = TempDir::new_in(&bench.supplies.scratch)?;
                let variables = vec![("GCOV_PREFIX".into(), counts.path().into())];
                let start = Start { variant: gcov.variant(), variables, ..bench.start(None, Probing::Coverage(&[])) };
                (bench.launcher.start_to_the_end(start)?, Some(counts))
            }
            None => (with_probes(bench, |woven| bench.start_tracing(woven))?, None),
        };
        Ok(Self { twin, counts, inputs: Vec::new() })
    }

    /// At least what the calls since the last time cover.
    pub(super) fn read(&mut self, bench: &Bench) -> Result<Bitmap, Halt> {
        let replies = self.twin.call(&std::mem::take(&mut self.inputs), Pace::Everything)?;
        match self.counts.as_ref().zip(bench.gcov()?.as_ref().as_ref()) {
            Some((counts, gcov)) => gcov.hits(counts.path()),
            None => Ok(replies.iter().filter_map(|reply| reply.reach.as_deref()).flatten().copied().collect()),
        }
    }
}

pub(super) struct Gauged<'a> {
    pub original: &'a mut dyn Target,
    pub gauge: &'a mut Gauge,
}

impl Target for Gauged<'_> {
    /// A call that hangs or takes its process down is left out. It would take the counts of others with it.
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        let replies = self.original.call(inputs, pace)?;
        let ends_well = |reply: &Reply| !matches!(reply.trouble, Some(Trouble::AtLimit | Trouble::FailedAlone));
        self.gauge
            .inputs
            .extend(inputs.iter().zip(&replies).filter(|(_, reply)| ends_well(reply)).map(|it| it.0.clone()));
        Ok(replies)
    }
}
