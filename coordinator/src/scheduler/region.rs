//! A set of (source index, variant, relation) triples, kept as nested ranges.
//!
//! Its size follows the number of holes in it, and never the number of triples.

use std::ops::Range;

use morphgrid_engine::area::Area;
use rangemap::{RangeMap, RangeSet};
use serde::{Deserialize, Serialize};

type BySource = RangeMap<u64, RangeMap<u64, RangeSet<u64>>>;

/// The original and the mutants are kept apart, since no area may hold both.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Area>", into = "Vec<Area>")]
pub(crate) struct Region([BySource; 2]);

impl Region {
    pub(crate) fn insert(&mut self, area: &Area) {
        self.edit(area, |relations| relations.insert(area.relations.clone()));
    }

    pub(crate) fn remove(&mut self, area: &Area) {
        self.edit(area, |relations| relations.remove(area.relations.clone()));
    }

    fn edit(&mut self, area: &Area, change: impl Fn(&mut RangeSet<u64>)) {
        if area.volume() == 0 {
            return;
        }
        edit_range(&mut self.0[usize::from(!area.is_original())], &area.sources, |by_variant| {
            edit_range(by_variant, &area.variants, &change);
        });
    }

    /// The parts of `area` that are in it.
    pub(crate) fn within<'a>(&'a self, area: &'a Area) -> impl Iterator<Item = Area> + 'a {
        let by_source = self.0[usize::from(!area.is_original())].overlapping(&area.sources);
        by_source.flat_map(move |(sources, by_variant)| {
            by_variant.overlapping(&area.variants).flat_map(move |(variants, relations)| {
                relations.overlapping(&area.relations).map(move |relations| Area {
                    relations: overlap(relations, &area.relations),
                    sources: overlap(sources, &area.sources),
                    variants: overlap(variants, &area.variants),
                })
            })
        })
    }

    pub(crate) fn covers(&self, area: &Area) -> bool {
        area.volume() > 0 && self.within(area).map(|part| part.volume()).sum::<u128>() == area.volume()
    }

    /// The original before mutants, and low indices first.
    pub(crate) fn areas(&self) -> impl Iterator<Item = Area> {
        self.0.iter().flat_map(RangeMap::iter).flat_map(|(sources, by_variant)| {
            by_variant.iter().flat_map(move |(variants, relations)| {
                relations.iter().map(move |relations| Area {
                    relations: relations.clone(),
                    sources: sources.clone(),
                    variants: variants.clone(),
                })
            })
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(RangeMap::is_empty)
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// Changes the value at each point of `range`. An absent value is the default one, and the other way round.
fn edit_range<V: Clone + Default + Eq>(map: &mut RangeMap<u64, V>, range: &Range<u64>, change: impl Fn(&mut V)) {
    let present = map.overlapping(range).map(|(part, value)| (overlap(part, range), value.clone()));
    let parts: Vec<_> = present.chain(map.gaps(range).map(|gap| (gap, V::default()))).collect();
    for (part, mut value) in parts {
        change(&mut value);
        if value == V::default() { map.remove(part) } else { map.insert(part, value) }
    }
}

impl From<Vec<Area>> for Region {
    fn from(areas: Vec<Area>) -> Self {
        let mut region = Self::default();
        areas.iter().for_each(|area| region.insert(area));
        region
    }
}

impl From<Region> for Vec<Area> {
    fn from(region: Region) -> Self {
        region.areas().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use morphgrid_engine::draws::{Draws, Streams};

    use super::*;

    fn any_area(draws: &mut Draws) -> Area {
        let mut range = |from: usize| {
            let start = from + draws.index(6);
            start as u64..(start + draws.index(5)) as u64
        };
        let (relations, sources, mutants) = (range(0), range(0), range(1));
        Area { relations, sources, variants: if draws.index(3) == 0 { 0..1 } else { mutants } }
    }

    fn points(areas: impl IntoIterator<Item = Area>) -> Vec<[u64; 3]> {
        let mut all = Vec::new();
        for Area { relations, sources, variants } in areas {
            for (relation, source) in relations.flat_map(|relation| sources.clone().map(move |at| (relation, at))) {
                all.extend(variants.clone().map(|variant| [relation, source, variant]));
            }
        }
        all.sort();
        all
    }

    #[test]
    fn a_region_behaves_as_the_set_of_its_points() {
        for seed in 0..30 {
            let (mut draws, mut region, mut set) =
                (Streams::of_sources(seed).at(0), Region::default(), BTreeSet::new());
            for _ in 0..60 {
                let area = any_area(&mut draws);
                let of_area = points([area.clone()]);
                let shared: Vec<_> = of_area.iter().copied().filter(|point| set.contains(point)).collect();
                assert_eq!(points(region.within(&area)), shared);
                assert!(region.within(&area).all(|part| part.volume() > 0));
                assert_eq!(region.covers(&area), !shared.is_empty() && shared == of_area);
                if draws.index(2) == 0 {
                    region.insert(&area);
                    set.extend(of_area);
                } else {
                    region.remove(&area);
                    set.retain(|point| !of_area.contains(point));
                }
                assert_eq!(points(region.areas()), Vec::from_iter(set.iter().copied()));
                assert_eq!(region.is_empty(), set.is_empty());
            }
            assert_eq!(Region::from(Vec::from(region.clone())), region);
        }
    }
}
