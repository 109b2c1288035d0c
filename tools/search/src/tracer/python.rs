//! Our end of `python/search/tracing.py`.

use std::collections::BTreeSet;

use morphgrid_engine::campaign::TargetKind;
use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::target::{Answer, Pace, Reply, Target};
use morphgrid_engine::value::Value;

use super::{Detail, Ending, Event, Instrumented, Trace, Tracer};
use crate::outline::Language;

pub(super) struct Traced(Box<dyn Target>);

impl Instrumented {
    /// Starts a module of `python/search`, which takes `more` beside the instrumented files.
    pub(crate) fn start_python(
        &self,
        module: &str,
        more: (&str, Value),
        field: &Field<'_>,
    ) -> Result<Box<dyn Target>, Halt> {
        let target = &field.lab.campaign().target;
        let TargetKind::Python(python) = &target.kind else {
            unreachable!("only such a target has Python instrumented")
        };
        let texts =
            self.outline.weave(Language::Python, &BTreeSet::new()).into_iter().map(|(path, text)| {
                ((*field.rig.root().join(path).to_string_lossy()).into(), Value::Bytes(text.into()))
            });
        let setup = Value::record([
            ("texts", Value::Dict(texts.collect())),
            ("function", python.function.value.to_string().as_str().into()),
            ("spread", Value::Bool(python.spread)),
            ("batch", Value::Bool(python.batch)),
            ("rejects", target.rejects.iter().map(|name| name.as_str().into()).collect()),
            more,
        ]);
        field.rig.python(&format!("morphgrid_harness.search.{module}:start"), setup).map_err(|halt| match halt {
            Halt::Unusable(why) => Halt::Unusable(format!(
                "{}\n{why}",
                self.place.problem("the target does not load once it is instrumented")
            )),
            machine => machine,
        })
    }
}

impl Traced {
    pub(super) fn start(instrumented: &Instrumented, detail: &Detail, field: &Field<'_>) -> Result<Self, Halt> {
        let settled = detail.settled.iter().map(|&site| Value::Int(site.into())).collect();
        let detail = Value::record([("outputs", Value::Bool(detail.outputs)), ("settled", settled)]);
        instrumented.start_python("tracing", ("detail", detail), field).map(Self)
    }
}

impl Tracer for Traced {
    fn trace(&mut self, inputs: &[Value]) -> Result<Vec<Trace>, Halt> {
        Ok(self.0.call(inputs, Pace::StopAtTimeout)?.iter().map(read).collect())
    }
}

fn read(reply: &Reply) -> Trace {
    let parts = if let Answer::Output(output) = &reply.answer { output.as_list() } else { None };
    let Some([Value::Bytes(events), kind, detail]) = parts else {
        return Trace { events: Vec::new(), ending: Ending::of(reply) };
    };
    let (numbers, _) = events.as_chunks();
    let (events, _) = numbers.as_chunks();
    let event = |&[way, difference]: &[[u8; 8]; 2]| Event {
        way: f64::from_ne_bytes(way) as u32,
        difference: f64::from_ne_bytes(difference),
    };
    let ending = match kind.as_str() {
        Some("rejected") => Ending::Rejected,
        Some("stalled") => Ending::Stalled,
        Some("failed") => Ending::Failed(detail.as_str().unwrap_or_default().into()),
        _ => Ending::Returned(detail.clone()),
    };
    Trace { events: events.iter().map(event).collect(), ending }
}

impl Ending {
    pub(crate) fn of(reply: &Reply) -> Self {
        match &reply.answer {
            _ if reply.timed_out() => Self::Stalled,
            Answer::Output(output) => Self::Returned(output.clone()),
            Answer::Rejected(_) => Self::Rejected,
            Answer::Failed(failure) => {
                Self::Failed(failure.cause.as_ref().and_then(Value::as_str).unwrap_or_default().into())
            }
        }
    }
}
