//! One relation applied to one source index, as it fills up stage by stage.

use std::borrow::Cow;
use std::sync::Arc;

use crate::draws::Draws;
use crate::expr::Local;
use crate::finding::Failure;
use crate::noise::Testing;
use crate::value::{Tensor, Value};

#[derive(Clone, Debug, Default)]
pub struct Group {
    pub index: u64,
    /// Tells apart the runs of one index: on different mutants, and at each step of shrinking.
    pub occasion: u64,
    pub is_on_a_mutant: bool,
    pub draws: Draws,
    pub sources: Vec<Value>,
    pub source_outputs: Vec<Value>,
    pub lets: Vec<Local>,
    pub followups: Vec<Value>,
    pub followup_outputs: Vec<Value>,
    /// What each of its calls reached, when that is traced.
    pub reach: Vec<Arc<[u32]>>,
    /// Absent while the group is open. Later stages leave a judged group alone.
    pub verdict: Option<Verdict>,
    /// Boxed, as most campaigns have none, and make millions of groups a second.
    pub notes: Option<Box<Notes>>,
}

#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// The index of its source, if a guide has chosen that.
    pub source: Option<u64>,
    pub label: Option<Value>,
    /// [`crate::target::Reply::inner`] of each of its calls.
    pub inner: Vec<Arc<Tensor>>,
    /// The calls that its relation made in search of a follow-up.
    pub queries: u64,
    /// Whether a rival disagrees about a source, before any follow-up.
    pub source_is_disputed: bool,
    /// Whether it came with its sources and follow-ups in place, as a finding does that is replayed.
    pub is_given: bool,
    /// The position of the rival that failed or disagrees.
    pub rival: Option<usize>,
    /// For a person who looks at it.
    pub remarks: Vec<String>,
    /// What its tool calls this sort of finding.
    pub class: Option<&'static str>,
    /// Texts that show the finding without morphgrid, each with what follows the finding's id in its name.
    pub files: Vec<(String, String)>,
    /// The seeds of the schedules to try, in place of those that follow from its index.
    pub schedules: Vec<u64>,
    /// The one under which it went wrong.
    pub schedule: Option<u64>,
    /// While its samples are being judged.
    pub testing: Option<Testing>,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Held,
    Violated { cause: Option<Value> },
    Failed(Box<Failure>),
    Skipped(Cow<'static, str>),
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Violated { .. } => "violated",
            Self::Failed(_) => "failed",
            Self::Skipped(_) => "skipped",
        }
    }

    /// The kind and cause of the finding that this verdict belongs to.
    pub fn finding(&self) -> Option<(&'static str, Option<&Value>)> {
        match self {
            Self::Violated { cause } => Some((crate::finding::VIOLATION, cause.as_ref())),
            Self::Failed(failure) => Some((failure.kind, failure.cause.as_ref())),
            Self::Held | Self::Skipped(_) => None,
        }
    }
}

impl Group {
    /// The engine runs only sources that have no output.
    pub fn leave_source_unrun(&mut self) {
        if self.is_open() {
            self.source_outputs = vec![Value::Null];
        }
    }

    /// The kind of its kill, for a group that held on the original and has now run on a mutant.
    pub fn kill(&self) -> Option<&'static str> {
        Some(self.verdict.as_ref()?.finding()?.0).filter(|&kind| kind != crate::finding::FLAKY)
    }

    pub fn new(index: u64, occasion: u64, draws: Draws) -> Self {
        Self { index, occasion, draws, ..Self::default() }
    }

    /// Makes it as [`Group::new`] would, but leaves its lists their room.
    #[inline]
    pub(crate) fn blank(&mut self) {
        let Self { index, occasion, is_on_a_mutant, draws, verdict, notes, .. } = self;
        (*index, *occasion, *is_on_a_mutant, *draws, *verdict, *notes) = Default::default();
        self.sources.clear();
        self.source_outputs.clear();
        self.lets.clear();
        self.followups.clear();
        self.followup_outputs.clear();
        self.reach.clear();
    }

    pub fn of_source(mut self, source: Option<u64>) -> Self {
        source.inspect(|_| self.notes_mut().source = source);
        self
    }

    pub fn source_index(&self) -> u64 {
        self.notes().source.unwrap_or(self.index)
    }

    pub fn notes(&self) -> &Notes {
        static NONE: Notes = Notes {
            source: None,
            label: None,
            inner: Vec::new(),
            queries: 0,
            source_is_disputed: false,
            is_given: false,
            rival: None,
            remarks: Vec::new(),
            class: None,
            files: Vec::new(),
            schedules: Vec::new(),
            schedule: None,
            testing: None,
        };
        self.notes.as_deref().unwrap_or(&NONE)
    }

    pub fn notes_mut(&mut self) -> &mut Notes {
        self.notes.get_or_insert_default()
    }

    pub fn remark(&mut self, remark: &str) {
        self.notes_mut().remarks.push(remark.into());
    }

    pub fn went_wrong(&self) -> bool {
        self.verdict.as_ref().and_then(Verdict::finding).is_some()
    }

    /// Whether it went wrong on a source, so that its follow-ups are not to blame.
    pub fn fails_on_a_source(&self) -> bool {
        let has_no_outputs = self.source_outputs.len() < self.sources.len();
        self.went_wrong() && (has_no_outputs || self.followups.is_empty() || self.notes().source_is_disputed)
    }

    pub fn held(&self) -> bool {
        matches!(self.verdict, Some(Verdict::Held))
    }

    pub fn hits(&self, probe: u32) -> bool {
        self.reach.iter().any(|hits| hits.binary_search(&probe).is_ok())
    }

    /// Of its sources, and then of its follow-ups.
    pub fn outputs(&self) -> impl Iterator<Item = &Value> {
        self.source_outputs.iter().chain(&self.followup_outputs)
    }

    pub fn is_open(&self) -> bool {
        self.verdict.is_none()
    }

    pub fn skip(&mut self, reason: impl Into<Cow<'static, str>>) {
        self.verdict = Some(Verdict::Skipped(reason.into()));
    }

    pub fn fail(&mut self, failure: Failure) {
        self.verdict = Some(Verdict::Failed(Box::new(failure)));
    }

    /// Whether its follow-ups only repeat its sources.
    #[inline]
    pub fn is_unchanged(&self) -> bool {
        !self.followups.is_empty()
            && self.followups.iter().all(|followup| self.sources.iter().any(|source| source.is_identical(followup)))
    }

    #[inline(always)]
    pub(crate) fn find(&self, name: Name) -> Option<Binding<'_>> {
        Some(match name {
            Name::X => Binding::One(self.sources.first()?),
            Name::Fx => Binding::One(self.source_outputs.first()?),
            Name::Y => Binding::One(self.followups.first()?),
            Name::Fy => Binding::One(self.followup_outputs.first()?),
            Name::Xs => Binding::Many(&self.sources),
            Name::Fxs => Binding::Many(&self.source_outputs),
            Name::Ys => Binding::Many(&self.followups),
            Name::Fys => Binding::Many(&self.followup_outputs),
            Name::Label => Binding::One(self.notes().label.as_ref()?),
            Name::Let(position) => Binding::Let(&self.lets[position]),
        })
    }

    /// As [`Group::find`], with the reason if it has no such value.
    pub(crate) fn lookup(&self, name: Name) -> Result<Binding<'_>, String> {
        self.find(name).ok_or_else(|| match name {
            Name::Label => "it has no label".into(),
            _ => "`y` and `fy` have no value, as the list of follow-ups is empty".into(),
        })
    }
}

/// Makes `value` the only one, in the room that the list may have from an earlier group.
#[inline(always)]
pub(crate) fn set_to(values: &mut Vec<Value>, value: Value) {
    values.clear();
    values.reserve_exact(1);
    values.push(value);
}

/// Lists of blank groups that have served before. For a quick target, allocating theirs would cost a tenth of the time.
#[derive(Default)]
pub(crate) struct Spares(Vec<Vec<Group>>);

impl Spares {
    pub(crate) fn take(&mut self, count: usize) -> Vec<Group> {
        let mut groups = self.0.pop().unwrap_or_default();
        groups.resize_with(count, Group::default);
        groups
    }

    pub(crate) fn give(&mut self, mut groups: Vec<Group>) {
        groups.iter_mut().for_each(Group::blank);
        self.0.push(groups);
    }
}

/// A part of a group that an expression can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    X,
    Xs,
    Fx,
    Fxs,
    Y,
    Ys,
    Fy,
    Fys,
    Label,
    Let(usize),
}

impl Name {
    pub(crate) const OF_SOURCES: [(&str, Self); 4] =
        [("x", Self::X), ("xs", Self::Xs), ("fx", Self::Fx), ("fxs", Self::Fxs)];
    pub(crate) const OF_FOLLOWUPS: [(&str, Self); 4] =
        [("y", Self::Y), ("ys", Self::Ys), ("fy", Self::Fy), ("fys", Self::Fys)];
}

pub(crate) enum Binding<'a> {
    One(&'a Value),
    Many(&'a [Value]),
    Let(&'a Local),
}
