//! The conditions of a target's files, how control flows between them, and the text that reports on each as it runs.
//!
//! A **site** is one comparison or truth test, or a mere mark that a statement has begun. A **way** is a site with one
//! of its two outcomes. Sites are numbered from the files alone, so every worker numbers them alike.

mod c;
mod python;
mod walk;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

pub(crate) use c::{TRACE_CAPACITY, TRACE_VARIABLE};
pub(crate) use walk::children;

pub(crate) type Way = u32;
type Point = usize;

pub(crate) const UNREACHABLE: u32 = u32::MAX;

pub(crate) fn way(site: u32, outcome: bool) -> Way {
    2 * site + u32::from(outcome)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    C,
}

/// How a site's difference stands to zero when its outcome is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

impl Sign {
    pub(crate) fn of(operator: &str) -> Option<Self> {
        Some(match operator {
            "<" => Self::Less,
            "<=" => Self::AtMost,
            "==" | "in" | "is" => Self::Equal,
            "!=" | "not in" | "is not" => Self::Unequal,
            ">=" => Self::AtLeast,
            ">" => Self::Greater,
            _ => return None,
        })
    }

    pub(crate) fn when(self, outcome: bool) -> Self {
        match self {
            _ if outcome => self,
            Self::Less => Self::AtLeast,
            Self::AtMost => Self::Greater,
            Self::Equal => Self::Unequal,
            Self::Unequal => Self::Equal,
            Self::AtLeast => Self::Less,
            Self::Greater => Self::AtMost,
        }
    }

    pub(crate) fn admits(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::AtLeast => order.is_ge(),
            Self::Greater => order.is_gt(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Branch,
    /// A comparison whose value is kept, as in a flag.
    Value,
    /// It is only ever true.
    Mark,
}

pub(crate) struct Site {
    pub file: usize,
    pub line: u32,
    pub span: Range<usize>,
    pub text: String,
    pub sign: Sign,
    pub role: Role,
    /// Whether it is one of C's that compares with zero, and so perhaps tests a flag.
    pub is_a_truth_test: bool,
    pub home: Home,
    ways: [Point; 2],
}

/// Where a site lies.
#[derive(Clone, Default)]
pub(crate) struct Home {
    /// Set if it is in the body of a function at the top of its file, and not in a lambda or the like there.
    pub function: Option<String>,
    pub function_start: usize,
}

pub(crate) struct File {
    /// In the upload, and as the campaign would write it.
    pub path: String,
    pub name: String,
    pub source: Vec<u8>,
    /// Whether its branches are to be sought.
    pub is_sought: bool,
    /// Where statements are to be marked, and the sites that do so.
    pub marked_lines: BTreeMap<u32, Option<u32>>,
}

/// Replaces some bytes of a file, and is left out with any other edit of the same `line`.
struct Edit {
    file: usize,
    line: u32,
    span: Range<usize>,
    text: String,
}

/// A short string or character that the source has.
pub(crate) struct Word {
    pub file: usize,
    pub at: usize,
    pub text: String,
}

#[derive(Default)]
pub(crate) struct Outline {
    pub files: Vec<File>,
    pub sites: Vec<Site>,
    /// In the order of the text.
    pub words: Vec<Word>,
    quoting_macros: BTreeSet<String>,
    edits: Vec<Edit>,
    /// For each point, those before it and those after it, and whether a site lies between.
    before: Vec<Vec<(Point, bool)>>,
    after: Vec<Vec<(Point, bool)>>,
    /// By file, each statement's bytes and the point at which it begins, outer ones first.
    statements: Vec<Vec<(Range<usize>, Point)>>,
}

impl Outline {
    pub(crate) fn new(language: Language, mut files: Vec<File>) -> Self {
        let quoting = files.iter().filter(|_| language == Language::C).flat_map(|file| c::quoting_macros(&file.source));
        let mut outline = Self { quoting_macros: quoting.collect(), ..Self::default() };
        walk::walk(language, &mut files, &mut outline);
        Self { files, ..outline }
    }

    pub(crate) fn way_count(&self) -> usize {
        2 * self.sites.len()
    }

    pub(crate) fn site(&self, way: Way) -> &Site {
        &self.sites[way as usize / 2]
    }

    /// Those that can be taken at all, in the files whose branches are sought.
    pub(crate) fn sought(&self) -> impl Iterator<Item = Way> {
        (0..self.way_count() as Way).filter(|&way| {
            let site = self.site(way);
            self.files[site.file].is_sought && (site.role != Role::Mark || way % 2 == 1)
        })
    }

    /// For each way, the fewest sites that are passed from there until `site` has been: its approach level.
    pub(crate) fn levels(&self, site: u32) -> Vec<u32> {
        let entry = self.before[self.sites[site as usize].ways[1]][0].0;
        let levels = spread(&self.before, [(entry, 0)]);
        self.of_ways(|point| levels[point].0.saturating_add(1))
    }

    /// The ways that lead straight to the innermost statement around a byte. None, outside of functions.
    pub(crate) fn ways_to(&self, file: usize, byte: usize) -> Option<Vec<Way>> {
        let &(_, entry) = self.statements[file].iter().rfind(|(span, _)| span.contains(&byte))?;
        let levels = spread(&self.before, [(entry, 0)]);
        Some((0..).zip(self.of_ways(|point| levels[point].0)).filter(|it| it.1 == 0).map(|(way, _)| way).collect())
    }

    /// For each way, the nearest of `starts` that leads to it, and how many sites follow that one up to its own.
    pub(crate) fn nearest_of(&self, starts: impl Iterator<Item = Way>) -> Vec<Option<(Way, u32)>> {
        let levels = spread(&self.after, starts.map(|way| (self.site(way).ways[way as usize % 2], way)));
        self.of_ways(|point| Some((levels[point].1, levels[point].0)).filter(|it| it.1 != UNREACHABLE))
    }

    fn of_ways<T>(&self, of_point: impl Fn(Point) -> T) -> Vec<T> {
        self.sites.iter().flat_map(|site| site.ways).map(of_point).collect()
    }

    /// Each file with its sites reporting, but for those on the lines `left_out`.
    pub(crate) fn weave(&self, language: Language, left_out: &BTreeSet<(usize, u32)>) -> Vec<(String, Vec<u8>)> {
        let weave = |(position, file): (usize, &File)| {
            let is_kept = |edit: &&Edit| edit.file == position && !left_out.contains(&(position, edit.line));
            let mut edits = Vec::from_iter(self.edits.iter().filter(is_kept));
            edits.sort_by_key(|edit| edit.span.start);
            let (mut text, mut copied) = (Vec::new(), 0);
            if language == Language::C {
                text = c::prelude(self.way_count()).into_bytes();
                copied = if file.source.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
            }
            for Edit { span, text: woven, .. } in edits {
                text.extend_from_slice(&file.source[copied..span.start]);
                text.extend_from_slice(woven.as_bytes());
                copied = span.end;
            }
            text.extend_from_slice(&file.source[copied..]);
            (file.path.clone(), text)
        };
        self.files.iter().enumerate().map(weave).collect()
    }

    /// The lines of the edits that touch a line, by which they can be left out.
    pub(crate) fn edits_on(&self, file: usize, line: u32) -> impl Iterator<Item = (usize, u32)> {
        let source = &self.files[file].source;
        let start: usize = source.split_inclusive(|&byte| byte == b'\n').take(line as usize - 1).map(<[u8]>::len).sum();
        let end = start + source[start..].iter().take_while(|&&byte| byte != b'\n').count();
        let touching = self.edits.iter().filter(move |it| it.file == file && (start..=end).contains(&it.span.start));
        touching.map(move |edit| (file, edit.line))
    }
}

/// For each point, the fewest sites between it and one of `starts`, with that one's label.
fn spread(edges: &[Vec<(Point, bool)>], starts: impl IntoIterator<Item = (Point, u32)>) -> Vec<(u32, u32)> {
    let mut best = vec![(UNREACHABLE, 0); edges.len()];
    let mut queue = VecDeque::from_iter(starts.into_iter().map(|(point, label)| (point, 0, label)));
    while let Some((point, level, label)) = queue.pop_front() {
        if level < best[point].0 {
            best[point] = (level, label);
            for &(next, passes_a_site) in &edges[point] {
                match passes_a_site {
                    true => queue.push_back((next, level + 1, label)),
                    false => queue.push_front((next, level, label)),
                }
            }
        }
    }
    best
}
