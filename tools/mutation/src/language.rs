//! The languages that can be mutated and covered, and what reading a file in one of them gives.

use std::collections::BTreeSet;
use std::ops::Range;

use morphgrid_engine::files::{Upload, extension};
use morphgrid_engine::problem::{Placed, Problem};

use crate::schemata::Site;
use crate::{c, python, rust};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    /// With C++.
    C,
    Rust,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match extension(path).as_str() {
            "py" => Some(Self::Python),
            "c" | "h" | "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "ipp" | "tpp" => Some(Self::C),
            "rs" => Some(Self::Rust),
            _ => None,
        }
    }

    pub fn is_compiled(path: &str) -> bool {
        matches!(Self::of(path), Some(Self::C | Self::Rust))
    }

    /// The files that `globs` name, in order. `purpose` begins the error for one of another language.
    pub fn find(globs: &[Placed<String>], upload: &Upload, purpose: &str) -> Result<Vec<String>, Problem> {
        let mut paths = BTreeSet::new();
        for glob in globs {
            for path in upload.find(glob)? {
                if Self::of(&path).is_none() {
                    let name = upload.as_written(&path);
                    let problem = format!("{purpose} only in Python, C, C++ and Rust files, and {name} is not one");
                    let help = "narrow the glob; in other languages, mutants can be `patches` or `overlays`";
                    return Err(glob.place.problem(problem).help(help));
                }
                paths.insert(path);
            }
        }
        Ok(paths.into_iter().collect())
    }
}

pub(crate) fn read(path: &str, source: &[u8]) -> Reading {
    match Language::of(path) {
        Some(Language::Python) => python::read(source),
        Some(Language::C) => c::read(&extension(path), source),
        Some(Language::Rust) => rust::read(source),
        None => Reading::default(),
    }
}

#[derive(Default)]
pub(crate) struct Reading {
    pub proposals: Vec<Proposal>,
    /// Each with its reason and its first line.
    pub left_out: Vec<(&'static str, u32)>,
    /// Each after those around it.
    pub sites: Vec<Site>,
    pub functions: Vec<Range<usize>>,
}

/// One change that a language's operators propose.
pub(crate) struct Proposal {
    pub operator: &'static str,
    /// The dotted name of the enclosing definition.
    pub scope: String,
    /// Of the tokens of the statement or clause around the change, the position among them where it begins, and what is
    /// done there. Layout does not affect it.
    pub identity: blake3::Hash,
    pub line: u32,
    pub bytes: Range<usize>,
    pub replacement: String,
    pub setting: Setting,
}

/// What the code around a change means for building it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Setting {
    pub home: Home,
    /// Whether it is under `#if`, `cfg` or the like.
    pub is_conditional: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Home {
    /// Nothing around it is a site yet.
    #[default]
    Open,
    /// It can be switched on at the site in this position.
    Site(usize),
    /// It needs a build of its own, for this reason.
    Apart(&'static str),
}

pub(crate) const CONSTANT: &str = "it is in a constant expression";

/// Why a place is left out.
pub(crate) const MACRO: &str = "a macro's text has no syntax until it is expanded";
pub(crate) const TABLE: &str = "a table of more than 16 constants would take a build for each";
pub(crate) const SHAPE: &str = "a size, label or template argument is part of the program's shape";
pub const UNPARSED: &str = "it does not parse";
pub(crate) const LONGEST_TABLE: usize = 16;
