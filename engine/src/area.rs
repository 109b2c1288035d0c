//! Boxes in relations × source indices × variants. They are described by ranges and never listed.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Variant 0 is the original, and variant *m* + 1 is mutant *m*. No area holds both sorts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Area {
    pub relations: Range<u64>,
    pub sources: Range<u64>,
    pub variants: Range<u64>,
}

pub fn length(range: &Range<u64>) -> u64 {
    range.end.saturating_sub(range.start)
}

impl Area {
    pub fn is_original(&self) -> bool {
        self.variants.start == 0
    }

    /// The positions in the plan of the mutants in it.
    pub fn mutants(&self) -> Range<u64> {
        self.variants.start.saturating_sub(1)..self.variants.end.saturating_sub(1)
    }

    fn axes(&self) -> [Range<u64>; 3] {
        [self.sources.clone(), self.variants.clone(), self.relations.clone()]
    }

    fn from_axes([sources, variants, relations]: [Range<u64>; 3]) -> Self {
        Self { relations, sources, variants }
    }

    /// The number of (relation, index, variant) triples.
    pub fn volume(&self) -> u128 {
        self.axes().iter().map(|axis| u128::from(length(axis))).product()
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.axes()
            .iter()
            .zip(other.axes())
            .all(|(outer, inner)| outer.start <= inner.start && inner.start <= inner.end && inner.end <= outer.end)
    }

    /// At most `parts` areas of about one size, cut along the first long axis of variants, sources and relations.
    pub fn split(&self, parts: u64) -> Vec<Self> {
        let axes = self.axes();
        let axis = [1, 0, 2].into_iter().find(|&axis| length(&axes[axis]) > 1).unwrap_or(0);
        let (whole, step) = (&axes[axis], length(&axes[axis]).div_ceil(parts).max(1));
        let part = |start: u64| {
            let mut axes = axes.clone();
            axes[axis] = start..(start + step).min(whole.end);
            Self::from_axes(axes)
        };
        whole.clone().step_by(step as usize).map(part).collect()
    }

    /// Disjoint areas that cover what is left of this one without `part`, which it must contain.
    pub fn without(&self, part: &Self) -> Vec<Self> {
        let mut rest = Vec::new();
        let mut core = self.axes();
        for (axis, cut) in part.axes().into_iter().enumerate() {
            for side in [core[axis].start..cut.start, cut.end..core[axis].end] {
                let mut piece = core.clone();
                piece[axis] = side;
                rest.push(Self::from_axes(piece));
            }
            core[axis] = cut;
        }
        rest.retain(|area| area.volume() > 0);
        rest
    }
}
