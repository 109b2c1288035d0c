//! `c.csmith`: random programs, of which a run of indices shares one.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use morphgrid_engine::campaign::{Entry, ToolUse};
use morphgrid_engine::draws::Streams;
use morphgrid_engine::group::Group;
use morphgrid_engine::host::{Halt, Host};
use morphgrid_engine::problem::{Place, Problem};
use morphgrid_engine::programs::{Invocation, Programs, Stop};
use morphgrid_engine::sources::Sources;
use morphgrid_engine::value::Value;

/// With its default of ten functions, most of a program never runs, and each follow-up takes several times as long to compile.
const DEFAULT: [&str; 3] = ["csmith", "--max-funcs", "4"];
const INCLUDE: &str = "#include \"csmith.h\"";
const PROGRAMS_KEPT: usize = 64;
const TIME: Duration = Duration::from_secs(60);

pub(crate) struct Csmith {
    argv: Vec<String>,
    place: Place,
    variants: u64,
    streams: Streams,
    latest: Mutex<VecDeque<(u64, Option<Value>)>>,
}

impl Csmith {
    pub(crate) fn new(ToolUse { name, options }: &ToolUse, seed: u64) -> Result<Self, Problem> {
        options.allow_only("c.csmith", &["use", "count", "csmith", "variants"])?;
        Ok(Self {
            argv: options.read("csmith", Entry::argv)?.map_or_else(|| DEFAULT.map(str::to_owned).into(), |it| it.value),
            place: options.get("csmith").map_or(&name.place, Entry::place).clone(),
            variants: options.read("variants", |entry| entry.integer(1, 1_000_000))?.unwrap_or(10),
            streams: Streams::of_relation(seed, "\0c.csmith"),
            latest: Mutex::default(),
        })
    }

    /// None if Csmith fails on this seed, as it does now and then.
    fn generate(&self, number: u64, programs: &dyn Programs) -> Result<Option<Value>, Halt> {
        let seed = self.streams.at(number).word() as u32;
        let argv = [self.argv.clone(), vec!["--concise".into(), "--seed".into(), seed.to_string()]].concat();
        // It leaves a file where it runs.
        let scratch = programs.scratch()?;
        let heard = programs.run(&Invocation {
            argv: &argv,
            folder: Some((*scratch).as_ref()),
            time: Some(TIME),
            ..Invocation::default()
        })?;
        if let Some(stop @ Stop::Exited(1..)) = &heard.stop {
            let problem = self.place.problem(format!("Csmith ends with {stop}"));
            return Err(Halt::Unusable(format!("{problem}\n{}{}", heard.output, heard.complaints).trim_end().into()));
        }
        // Without it, the campaign has to give the compiler the header's folder.
        let header = programs.find(&self.argv[0]).and_then(|program| header_beside(&program));
        let include = header.map_or(INCLUDE.into(), |path| format!("#include \"{}\"", path.display()));
        Ok(heard.succeeded().then(|| heard.output.replacen(INCLUDE, &include, 1).as_str().into()))
    }
}

fn header_beside(program: &Path) -> Option<PathBuf> {
    let include = program.canonicalize().ok()?.parent()?.parent()?.join("include");
    let folders =
        include.read_dir().ok()?.flatten().filter(|it| it.file_name().to_string_lossy().starts_with("csmith"));
    folders.map(|it| it.path()).chain([include]).map(|folder| folder.join("csmith.h")).filter(|it| it.is_file()).max()
}

impl Sources for Csmith {
    fn make(&self, cases: &mut [Group], host: &mut dyn Host) -> Result<(), Halt> {
        let latest = || self.latest.lock().expect("nothing panics under this lock");
        for case in cases {
            let number = case.index / self.variants;
            let known = latest().iter().find(|(own, _)| *own == number).map(|(_, program)| program.clone());
            let program = match known {
                Some(program) => program,
                None => {
                    let program = self.generate(number, &*host.programs(&self.place)?)?;
                    let mut latest = latest();
                    latest.push_front((number, program.clone()));
                    latest.truncate(PROGRAMS_KEPT);
                    program
                }
            };
            match program {
                Some(program) => case.sources = vec![program],
                None => case.skip("Csmith gave no program"),
            }
        }
        Ok(())
    }
}
