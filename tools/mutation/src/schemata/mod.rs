//! Many mutants in one build, of which one is switched on as it runs.
//!
//! A *site* is a statement, condition or expression with a *probe*. Passing it counts a hit and a step, and gives the
//! number of the *alternative* to run in its place, if any. The text is woven without knowing any types, so the compiler
//! has the last word: [`Schemata::mend`] takes out what it refuses.

mod complaints;
pub(crate) mod forms;
mod weave;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use morphgrid_engine::coverage::{Branch, FileMap, Statement};
use morphgrid_engine::files::Files;
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::Edit;

use crate::language::{self, Home, Proposal, Reading};
use complaints::Complaint;
pub(crate) use forms::Form;
use forms::Role;
use weave::{Origin, Woven};

/// Names the file through which a woven program is steered.
pub const PANEL_VARIABLE: &str = "MORPHGRID_PANEL";

/// Each alternative repeats its site.
const LONGEST_SITE: usize = 16 << 10;
const REFUSED: &str = "the compiler refuses it beside the original";

pub(crate) struct Site {
    pub form: &'static Form,
    pub bytes: Range<usize>,
    pub line: u32,
    /// How many inline modules it is in.
    pub depth: usize,
}

/// How a mutant is to be run.
#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    Switch {
        probe: u32,
        alternative: u32,
    },
    /// In a build of its own. Only a call that hits the probe can be affected.
    Apart {
        why: &'static str,
        probe: Option<u32>,
    },
    /// With the compiler's error.
    Invalid(String),
}

struct Alternative {
    edit: Edit,
    /// Present once it has been taken out.
    instead: Option<Placement>,
}

/// An edit's site and its position there, or why it has none.
type Seat = Result<(usize, usize), &'static str>;

/// One file.
struct Sheet {
    path: String,
    source: Vec<u8>,
    sites: Vec<Site>,
    /// These two are by site.
    probes: Vec<u32>,
    alternatives: Vec<Vec<Alternative>>,
    functions: Vec<Range<usize>>,
    dropped: BTreeSet<usize>,
    /// By an edit's bytes and replacement.
    homes: HashMap<(usize, usize, String), Seat>,
    origins: Vec<Origin>,
}

pub struct Schemata {
    sheets: Vec<Sheet>,
    probes: u32,
}

impl Schemata {
    /// Raise it when the sites, their numbers or the preludes change, as cached calls hold their probes.
    pub const VERSION: u32 = 1;

    /// Probes are numbered from the files alone, so every worker numbers them alike. Those that are only `watched`
    /// get no alternatives.
    pub fn new(mutated: &[String], watched: &[String], files: &dyn Files) -> Result<Self, Halt> {
        let (mut sheets, mut probes) = (Vec::new(), 0);
        for path in BTreeSet::from_iter(mutated.iter().chain(watched)) {
            sheets.push(Sheet::new(path, files.read(path)?, mutated.contains(path), &mut probes));
        }
        Ok(Self { sheets, probes: probes.max(1) })
    }

    pub fn probes(&self) -> u32 {
        self.probes
    }

    /// Each file's path, and its text as it is to be built now. One that `keeps_lines` has the original's `__LINE__`,
    /// but cannot be mended.
    pub fn weave(&mut self, keeps_lines: bool) -> Vec<(String, Vec<u8>)> {
        let texts = self.sheets.iter_mut().map(|sheet| {
            let Woven { text, origins } = match (0..sheet.sites.len()).any(|site| sheet.is_woven(site)) {
                true => weave::weave(sheet, self.probes, keeps_lines),
                false => Woven { text: sheet.source.clone(), origins: Vec::new() },
            };
            sheet.origins = origins;
            (sheet.path.clone(), text)
        });
        texts.collect()
    }

    /// Takes out what a failed build of the last weave has `said` is wrong. False if it blames nothing that is woven.
    pub fn mend(&mut self, said: &str) -> bool {
        let (mut troubled, mut elsewhere) = (BTreeSet::new(), Vec::new());
        for complaint in complaints::read(said) {
            let origins: Vec<_> = complaint.places.iter().filter_map(|&(file, line)| self.origin(file, line)).collect();
            match origins.iter().find(|(_, origin)| matches!(origin, Origin::Alternative(..))).or(origins.last()) {
                Some(&(sheet, Origin::Alternative(site, position))) => {
                    self.sheets[sheet].refuse(site, position, &complaint);
                    troubled.insert((
                        sheet,
                        self.sheets[sheet].function_at(self.sheets[sheet].sites[site].bytes.start).start,
                    ));
                }
                Some(&(sheet, Origin::Source(start, end))) => elsewhere.push((sheet, start..end)),
                Some(&(sheet, Origin::Prelude)) => elsewhere.push((sheet, 0..self.sheets[sheet].source.len())),
                None => {}
            }
        }
        // An error beside a refused alternative may only follow from it.
        elsewhere
            .retain(|(sheet, bytes)| !troubled.contains(&(*sheet, self.sheets[*sheet].function_at(bytes.start).start)));
        let blamed: Vec<_> =
            elsewhere.into_iter().map(|(sheet, bytes)| (sheet, self.sheets[sheet].to_blame_for(bytes))).collect();
        blamed.iter().for_each(|(sheet, sites)| self.sheets[*sheet].dropped.extend(sites));
        !troubled.is_empty() || blamed.iter().any(|(_, sites)| !sites.is_empty())
    }

    /// A compiler names a file from its own working directory, so the longest common ending decides.
    fn origin(&self, file: &str, line: usize) -> Option<(usize, Origin)> {
        let parts = || file.rsplit('/').take_while(|part| *part != "..").filter(|part| *part != ".");
        let likeness = |sheet: &Sheet| {
            let pairs: Vec<_> = sheet.path.rsplit('/').zip(parts()).collect();
            pairs.iter().all(|(own, named)| own == named).then_some((pairs.len(), std::cmp::Reverse(sheet.path.len())))
        };
        let (_, sheet) = (0..self.sheets.len()).filter_map(|at| Some((likeness(&self.sheets[at])?, at))).max()?;
        Some((sheet, *self.sheets[sheet].origins.get(line.checked_sub(1)?)?))
    }

    pub fn placement(&self, edit: &Edit) -> Placement {
        let apart = |why| Placement::Apart { why, probe: None };
        let sheet = self.sheets.iter().find(|sheet| sheet.path == edit.path);
        match sheet.and_then(|it| Some((it, *it.homes.get(&(edit.start, edit.end, edit.replacement.clone()))?))) {
            Some((sheet, Ok((site, position)))) => match sheet.alternatives[site][position].instead.clone() {
                Some(invalid @ Placement::Invalid(_)) => invalid,
                _ if !sheet.is_woven(site) => apart(REFUSED),
                instead => {
                    instead.unwrap_or(Placement::Switch { probe: sheet.probes[site], alternative: position as u32 + 1 })
                }
            },
            Some((_, Err(why))) => apart(why),
            None => apart("its file is not woven"),
        }
    }

    /// What the probes of one file stand for. A line has that of its first statement.
    pub fn map(&self, path: &str, name: String) -> FileMap {
        let (mut lines, mut branches) = (BTreeMap::new(), Vec::<Branch>::new());
        for sheet in self.sheets.iter().filter(|sheet| sheet.path == path) {
            for site in (0..sheet.sites.len()).filter(|&site| sheet.is_woven(site)) {
                let (&Site { form, line, .. }, first) = (&sheet.sites[site], sheet.probes[site]);
                match form.role {
                    Role::Line => _ = lines.entry(line).or_insert(first),
                    Role::Branches(count) => branches.extend((first..first + count).map(|probe| Branch {
                        from: line,
                        to: 0,
                        probes: vec![probe],
                    })),
                    Role::Switch => {}
                }
            }
        }
        branches.sort_by_key(|branch| branch.from);
        for of_a_line in branches.chunk_by_mut(|a, b| a.from == b.from) {
            (0..).zip(of_a_line).for_each(|(number, branch)| branch.to = number);
        }
        let statements =
            lines.into_iter().map(|(line, probe)| Statement { first: line, last: line, probe, counted: true });
        FileMap { path: name, statements: statements.collect(), branches, numbers_branches: true }
    }
}

impl Sheet {
    fn new(path: &str, source: Vec<u8>, is_mutated: bool, next_probe: &mut u32) -> Self {
        let Reading { proposals, sites, functions, .. } = language::read(path, &source);
        let probes = sites.iter().map(|site| std::mem::replace(next_probe, *next_probe + site.form.probes())).collect();
        let (mut alternatives, mut homes) = (Vec::from_iter(sites.iter().map(|_| Vec::new())), HashMap::new());
        for Proposal { line, bytes, replacement, setting, .. } in proposals.into_iter().filter(|_| is_mutated) {
            let edit = Edit {
                path: String::new(),
                line,
                start: bytes.start,
                end: bytes.end,
                replacement: replacement.clone(),
            };
            let home = match setting.home {
                Home::Site(site) if sites[site].bytes.len() > LONGEST_SITE => {
                    Err("its statement is too long to repeat")
                }
                Home::Site(site) => {
                    alternatives[site].push(Alternative { edit, instead: None });
                    Ok((site, alternatives[site].len() - 1))
                }
                Home::Apart(why) => Err(why),
                Home::Open => Err("no switch can stand there"),
            };
            homes.insert((bytes.start, bytes.end, replacement), home);
        }
        let (dropped, origins) = Default::default();
        Self { path: path.into(), source, sites, probes, alternatives, functions, dropped, homes, origins }
    }

    fn live_alternatives(&self, site: usize) -> impl Iterator<Item = (usize, &Alternative)> {
        self.alternatives[site].iter().enumerate().filter(|(_, it)| it.instead.is_none())
    }

    fn is_woven(&self, site: usize) -> bool {
        !self.dropped.contains(&site)
            && (self.sites[site].form.role != Role::Switch || !self.alternatives[site].is_empty())
    }

    fn refuse(&mut self, site: usize, position: usize, complaint: &Complaint<'_>) {
        let Alternative { edit, instead } = &mut self.alternatives[site][position];
        if self.sites[site].form.is_exact || complaint.is_about_operands() {
            *instead = Some(Placement::Invalid(format!("{} (line {})", complaint.message, edit.line)));
        }
        instead.get_or_insert(Placement::Apart { why: REFUSED, probe: Some(self.probes[site]) });
    }

    /// The outermost, or else the whole file.
    fn function_at(&self, byte: usize) -> Range<usize> {
        self.functions.iter().find(|it| it.contains(&byte)).cloned().unwrap_or(0..self.source.len())
    }

    /// The sites on a line; failing that those of its function, and then all.
    fn to_blame_for(&self, line: Range<usize>) -> Vec<usize> {
        let within = |bytes: Range<usize>| {
            let is_there = |site: &Site| {
                (bytes.start..=bytes.end).contains(&site.bytes.start)
                    || (bytes.start..=bytes.end).contains(&site.bytes.end)
            };
            Vec::from_iter((0..self.sites.len()).filter(|&site| self.is_woven(site) && is_there(&self.sites[site])))
        };
        [line.clone(), self.function_at(line.start), 0..self.source.len()]
            .into_iter()
            .map(within)
            .find(|it| !it.is_empty())
            .unwrap_or_default()
    }
}
