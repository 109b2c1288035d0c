//! Builds a C target with its conditions instrumented, and shares a file with it. The other end is `prelude.h`.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::MmapRaw;
use morphgrid_engine::host::Halt;
use morphgrid_engine::programs::Scratch;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::target::{Pace, Target};
use morphgrid_engine::value::Value;

use super::{Ending, Event, Instrumented, Trace, Tracer};
use crate::outline::{Language, TRACE_CAPACITY, TRACE_VARIABLE};

/// Some tenths of a second.
const MOST_STEPS: u64 = 30_000_000;
const MOST_BUILDS: usize = 12;
const HEAD_WORDS: usize = 3;

pub(super) struct Traced {
    target: Box<dyn Target>,
    memory: MmapRaw,
    ways: u64,
    _folder: Scratch,
}

impl Traced {
    pub(super) fn start(instrumented: &Instrumented, field: &Field<'_>) -> Result<Self, Halt> {
        let (outline, folder) = (&instrumented.outline, field.host.programs(&instrumented.place)?.scratch()?);
        let path = (*folder).as_ref().join("trace");
        let mut file = File::options().read(true).write(true).create_new(true).open(&path)?;
        // Written out, as a hole that a full disk cannot fill would be a crash.
        file.write_all(&vec![0; 8 * (HEAD_WORDS + 2 * TRACE_CAPACITY + outline.way_count() + 1)])?;
        let (memory, mut refused) = (MmapRaw::map_raw(&file)?, instrumented.refused.lock().expect("a panic aborts"));
        for builds in 1.. {
            let variable = (TRACE_VARIABLE.into(), path.clone().into());
            let said = match field.rig.rebuilt(outline.weave(Language::C, &refused), variable)? {
                Ok(target) => return Ok(Self { target, memory, ways: outline.way_count() as u64, _folder: folder }),
                Err(said) => said,
            };
            let known = refused.len();
            refused.extend(blamed(&said, instrumented).flat_map(|(file, line)| outline.edits_on(file, line)));
            if refused.len() == known || builds == MOST_BUILDS {
                let error = said.lines().find(|line| line.contains("error")).unwrap_or("it names no error").trim();
                let problem =
                    instrumented.place.problem(format!("the target does not build once it is instrumented: {error}"));
                return Err(problem.help("that takes gcc or clang, compiling the files as C").into());
            }
        }
        unreachable!("the builds are bounded")
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned, long enough and lives as long as `self`, and is accessed atomically.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), HEAD_WORDS + 2 * TRACE_CAPACITY) }
    }
}

/// The places that a compiler's errors name, and the notes that say where a macro was used.
fn blamed<'a>(said: &'a str, instrumented: &'a Instrumented) -> impl Iterator<Item = (usize, u32)> + 'a {
    let complaints = said.lines().filter(|line| line.contains("error") || line.contains("in expansion of macro"));
    complaints.flat_map(|complaint| {
        let mut parts = complaint.split(':');
        let name = parts.next().and_then(|path| path.rsplit('/').next());
        let line = parts.next().and_then(|line| line.parse().ok()).filter(|&line| line > 0);
        let files = instrumented.outline.files.iter().enumerate();
        files.filter(move |(_, file)| file.path.rsplit('/').next() == name).filter_map(move |(at, _)| Some((at, line?)))
    })
}

impl Tracer for Traced {
    fn trace(&mut self, inputs: &[Value]) -> Result<Vec<Trace>, Halt> {
        let mut traces = Vec::new();
        for input in inputs {
            self.words().iter().zip([0, MOST_STEPS, 0]).for_each(|(word, value)| word.store(value, Relaxed));
            let reply = self.target.call(std::slice::from_ref(input), Pace::Everything)?.swap_remove(0);
            let (head, events) = self.words().split_at(HEAD_WORDS);
            let events = events.as_chunks().0.iter().take(head[2].load(Relaxed) as usize);
            // The target may have written anywhere.
            let events = events.filter(|[way, _]| way.load(Relaxed) < self.ways).map(|[way, difference]| Event {
                way: way.load(Relaxed) as u32,
                difference: f64::from_bits(difference.load(Relaxed)),
            });
            let ending = if head[0].load(Relaxed) > MOST_STEPS { Ending::Stalled } else { Ending::of(&reply) };
            traces.push(Trace { events: events.collect(), ending });
            if reply.timed_out() {
                break;
            }
        }
        Ok(traces)
    }
}
