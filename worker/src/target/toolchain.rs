//! Runs a campaign's `build`, and adds flags to whatever compilers that calls, by putting scripts before them on `PATH`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Placed;
use tempfile::TempDir;

use super::{Launcher, Variables, disk, run_keeping, run_to_end};
use crate::runner::Variant;

const BUILD_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
const ASK_LIMIT: Duration = Duration::from_secs(60);
/// Of what a failed build says, where every error matters.
const ALL_COMPLAINTS: usize = 64 << 20;

const COMPILERS: [&str; 6] = ["cc", "c++", "gcc", "g++", "clang", "clang++"];
/// Each is added where the compiler knows it. The first makes a read of an unset variable give the same in every run,
/// and the second makes the same code in every folder.
const FLAGS: [&str; 3] = ["-ftrivial-auto-var-init=zero", "-ffile-prefix-map=\"$MORPHGRID_ROOT\"=.", "-ferror-limit=0"];

/// Names a file that is written if rustc optimises the campaign's own code.
pub(crate) const OPTIMISED: &str = "MORPHGRID_OPTIMISED";

/// cargo passes the flag itself for the packages of a registry, and rustc takes it only once.
const RUSTC_WRAPPER: &str = r#"case " $* " in *" --cap-lints"*) exec "$@" ;; esac
case " $* " in *opt-level=[123sz]* | *" -O "*) echo >"${MORPHGRID_OPTIMISED:-/dev/null}" ;; esac
exec "$@" $MORPHGRID_RUSTC_FLAGS"#;

/// What a build other than the user's own is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Code that a person wrote, whose warnings count.
    Written,
    /// A generated mutant may well leave a variable unused.
    Generated,
    /// It goes on after an error, to show them all.
    Woven,
    Gcov,
}

pub(crate) struct Unbuilt {
    pub report: String,
    /// All that it wrote, for a woven build.
    pub said: String,
}

impl Launcher {
    pub(crate) fn build(&self, variant: &Variant) -> Result<(), Halt> {
        self.run_build(variant, None, Vec::new())?.map_err(|unbuilt| Halt::Unusable(unbuilt.report))
    }

    pub(crate) fn build_for(
        &self,
        purpose: Purpose,
        variant: &Variant,
        mut variables: Variables,
    ) -> Result<Result<(), Unbuilt>, Halt> {
        let scripts = self.scripts(variant)?;
        let (for_c, for_rust) = match purpose {
            Purpose::Written => ("", ""),
            Purpose::Generated | Purpose::Woven => ("-w", "--cap-lints allow"),
            Purpose::Gcov => ("-w -O0 --coverage -fno-lto", ""),
        };
        let mut path = OsString::from(&scripts);
        path.extend([":".into(), self.search_path()]);
        let own: [(&str, OsString); 5] = [
            ("PATH", path),
            ("RUSTC_WRAPPER", scripts.join("rustc-wrapper").into()),
            ("MORPHGRID_ROOT", variant.root.clone().into()),
            ("MORPHGRID_CC_FLAGS", for_c.into()),
            ("MORPHGRID_RUSTC_FLAGS", for_rust.into()),
        ];
        variables.extend(own.map(|(name, value)| (name.into(), value)));
        variables.extend((purpose == Purpose::Woven).then(|| ("MAKEFLAGS".into(), "-k".into())));
        self.run_build(variant, Some(purpose), variables)
    }

    fn run_build(
        &self,
        variant: &Variant,
        purpose: Option<Purpose>,
        more: Variables,
    ) -> Result<Result<(), Unbuilt>, Halt> {
        let Some(Placed { value: argv, place }) = &self.spec.build else { return Ok(Ok(())) };
        let name = if purpose.is_some() && is_a_compiler(&argv[0]) { file_name(&argv[0]) } else { &argv[0] };
        let mut command = self.program(name, place, variant, &more)?.command();
        let kept = (purpose == Some(Purpose::Woven)).then_some(ALL_COMPLAINTS);
        let (outcome, said) = run_keeping(command.args(&argv[1..]), BUILD_TIME_LIMIT, kept)?;
        let Err(why) = outcome else { return Ok(Ok(())) };
        match disk::blame(Halt::Unusable(format!("{}\n{why}", place.problem("the build failed"))), &self.scratch) {
            Halt::Unusable(report) => Ok(Err(Unbuilt { report, said })),
            machine => Err(machine),
        }
    }

    /// The usual names, and any other that the build or its variables have, such as `gcc-13`. A later one prevails.
    pub(crate) fn compilers(&self) -> Vec<String> {
        let own = self.spec.env.iter().filter_map(|(_, value)| Some(value.as_literal()?.to_owned()));
        let texts = ["CC", "CXX"].into_iter().filter_map(|name| std::env::var(name).ok()).chain(own);
        let texts: Vec<_> = texts.chain(self.spec.build.iter().flat_map(|argv| argv.value.clone())).collect();
        let words = texts.iter().flat_map(|text| text.split([' ', '=', ';', '&', '"', '\'', '(', '\n']));
        let named = BTreeSet::from_iter(words.filter(|word| is_a_compiler(word) && !COMPILERS.contains(word)));
        COMPILERS.into_iter().chain(named).map(str::to_owned).collect()
    }

    fn scripts(&self, variant: &Variant) -> Result<PathBuf, Halt> {
        let mut made = self.scripts.lock().expect("a panic aborts");
        if let Some(folder) = &*made {
            return Ok(folder.path().into());
        }
        let (folder, path) = (TempDir::new_in(&self.scratch)?, self.search_path());
        let quoted = |text: &Path| format!("'{}'", text.to_string_lossy().replace('\'', r"'\''"));
        // With the scripts still on the path, a wrapper such as ccache would call them again.
        let start = format!("PATH={} exec", quoted(path.as_ref()));
        for name in self.compilers() {
            let Some(real) = self.find(&name, variant) else { continue };
            let knows = |flag: &&str| {
                let asked = run_to_end(real.command().args([flag, "-E", "-x", "c", "/dev/null"]), ASK_LIMIT);
                matches!(asked, Ok(Ok(_)))
            };
            let flags = Vec::from_iter(FLAGS.into_iter().filter(knows)).join(" ");
            // Setting a variable to zero is code, which gcov would count on its line.
            let start =
                format!("case $MORPHGRID_CC_FLAGS in *--coverage*) ;; *) set -- \"$@\" {flags} ;; esac\n{start}");
            let line = format!(r#"{start} {} "$@" $MORPHGRID_CC_FLAGS"#, quoted(&real.path));
            write_script(&folder.path().join(file_name(&name)), &line)?;
        }
        let wrapper = folder.path().join("rustc-wrapper");
        write_script(&wrapper, RUSTC_WRAPPER)?;
        if let Some(real) = self.find("rustc", variant) {
            write_script(
                &folder.path().join("rustc"),
                &format!(r#"{start} {} {} "$@""#, quoted(&wrapper), quoted(&real.path)),
            )?;
        }
        Ok(made.insert(folder).path().into())
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// With any version after it, and any platform before.
fn is_a_compiler(path: &str) -> bool {
    let name = file_name(path).trim_end_matches(|it: char| it.is_ascii_digit() || it == '.' || it == '-');
    let is_installed = !path.starts_with('-') && (path.starts_with('/') || !path.contains('/'));
    is_installed && COMPILERS.contains(&name.rsplit('-').next().unwrap_or_default())
}

fn write_script(path: &Path, body: &str) -> io::Result<()> {
    fs::write(path, format!("#!/bin/sh\n{body}\n"))?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}
