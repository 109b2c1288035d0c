//! Groups, picks and orders relations, which go by their positions. `kills[relation][mutant]` says who kills what.

use std::collections::BTreeSet;

/// The search for the cheapest cover looks at so many (mutant, relation) pairs, and then keeps the best so far.
const MOST_WORK: usize = 50_000_000;

/// By complete linkage: every two members of a cluster lie `within` each other.
pub(super) fn clusters(count: usize, distance: impl Fn(usize, usize) -> f64, within: f64) -> Vec<Vec<usize>> {
    let mut clusters: Vec<_> = (0..count).map(|only| vec![only]).collect();
    let mut apart: Vec<Vec<_>> = (0..count).map(|a| (0..count).map(|b| distance(a, b)).collect()).collect();
    loop {
        let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
        let near = pairs.filter(|&(a, b)| apart[a][b] <= within && !clusters[a].is_empty() && !clusters[b].is_empty());
        let Some((a, b)) = near.min_by(|x, y| apart[x.0][x.1].total_cmp(&apart[y.0][y.1])) else { break };
        let members = std::mem::take(&mut clusters[b]);
        clusters[a].extend(members);
        clusters[a].sort_unstable();
        let merged: Vec<_> = apart[a].iter().zip(&apart[b]).map(|(own, other)| own.max(*other)).collect();
        apart.iter_mut().zip(&merged).for_each(|(row, &widest)| row[a] = widest);
        apart[a] = merged;
    }
    clusters.retain(|members| !members.is_empty());
    clusters
}

/// Each next is the one with the most new kills for its cost. Gives each with the mutants that are killed by then.
pub(super) fn soonest_order(kills: &[Vec<bool>], costs: &[f64]) -> Vec<(usize, u64)> {
    let mut alive = Vec::from_iter(0..kills.first().map_or(0, Vec::len));
    let (all, mut left, mut order) = (alive.len(), Vec::from_iter(0..kills.len()), Vec::new());
    while !left.is_empty() {
        let gains: Vec<_> = left
            .iter()
            .map(|&it| alive.iter().filter(|&&mutant| kills[it][mutant]).count() as f64 / costs[it])
            .collect();
        let better =
            |&a: &usize, &b: &usize| gains[b].total_cmp(&gains[a]).then(costs[left[a]].total_cmp(&costs[left[b]]));
        let next = left.remove((0..left.len()).min_by(better).unwrap_or(0));
        alive.retain(|&mutant| !kills[next][mutant]);
        order.push((next, (all - alive.len()) as u64));
    }
    order
}

/// The relations of least cost that kill all that any kills, and whether that is sure.
pub(super) fn cheapest_cover(kills: &[Vec<bool>], costs: &[f64]) -> (Vec<usize>, bool) {
    let killers = (0..kills.first().map_or(0, Vec::len))
        .map(|mutant| Vec::from_iter((0..kills.len()).filter(|&it| kills[it][mutant])));
    let mut needs = Vec::from_iter(BTreeSet::from_iter(killers.filter(|killers| !killers.is_empty())));
    needs.sort_by_key(Vec::len);
    let mut killed = 0;
    let greedy =
        soonest_order(kills, costs).into_iter().filter(|&(_, by_now)| std::mem::replace(&mut killed, by_now) < by_now);
    let mut search = Search { costs, best: greedy.map(|(relation, _)| relation).collect(), work: 0 };
    search.extend(&mut Vec::new(), &needs.iter().collect::<Vec<_>>());
    search.best.sort_unstable();
    (search.best, search.work <= MOST_WORK)
}

struct Search<'c> {
    costs: &'c [f64],
    best: Vec<usize>,
    work: usize,
}

impl Search<'_> {
    fn cost(&self, relations: &[usize]) -> f64 {
        relations.iter().map(|&relation| self.costs[relation]).sum()
    }

    /// `needs` has the killers of each mutant that `chosen` leaves alive. One of the first's must be in any cover.
    fn extend(&mut self, chosen: &mut Vec<usize>, needs: &[&Vec<usize>]) {
        if self.cost(chosen) >= self.cost(&self.best) || self.work > MOST_WORK {
            return;
        }
        let Some(first) = needs.first() else { return self.best.clone_from(chosen) };
        for &relation in *first {
            self.work += needs.len() + self.costs.len();
            chosen.push(relation);
            self.extend(
                chosen,
                &Vec::from_iter(needs.iter().copied().filter(|killers| killers.binary_search(&relation).is_err())),
            );
            chosen.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use morphgrid_engine::hash::fold;

    use super::*;

    #[test]
    fn the_cheapest_cover_is_that_of_trying_every_subset() {
        let mut beats_the_order = false;
        for seed in 0..200 {
            let kills: Vec<Vec<_>> = (0..7)
                .map(|it| (0..12).map(|mutant| fold(fold(seed, it), mutant).is_multiple_of(3)).collect())
                .collect();
            let costs: Vec<_> = (0..7).map(|it| (1 + fold(!seed, it) % 9) as f64).collect();
            let killed =
                |chosen: &[usize]| (0..12).filter(|&mutant| chosen.iter().any(|&it| kills[it][mutant])).count();
            let (cost, all) = (
                |chosen: &[usize]| chosen.iter().map(|&it| costs[it] as u64).sum::<u64>(),
                killed(&[0, 1, 2, 3, 4, 5, 6]),
            );
            let subsets = (0..128).map(|bits| Vec::from_iter((0..7).filter(|it| bits >> it & 1 == 1)));
            let least = subsets.filter(|it| killed(it) == all).map(|it| cost(&it)).min();
            let (chosen, is_exact) = cheapest_cover(&kills, &costs);
            assert_eq!((killed(&chosen), Some(cost(&chosen)), is_exact), (all, least, true));

            let order: Vec<_> = soonest_order(&kills, &costs).into_iter().map(|(relation, _)| relation).collect();
            beats_the_order |= (0..=7).find(|&it| killed(&order[..it]) == all).map(|it| cost(&order[..it])) > least;
        }
        assert!(beats_the_order);
    }

    #[test]
    fn the_order_weighs_new_kills_against_cost() {
        let kills = [[true, true, true], [true, true, false], [false, true, false]].map(Vec::from);
        assert_eq!(soonest_order(&kills, &[9.0, 1.0, 1.0]), [(1, 2), (0, 3), (2, 3)]);
    }

    #[test]
    fn a_chain_of_neighbours_is_no_cluster() {
        let places: [f64; 4] = [0.0, 0.3, 0.7, 2.0];
        assert_eq!(clusters(4, |a, b| (places[a] - places[b]).abs(), 0.5), [vec![0, 1], vec![2], vec![3]]);
    }
}
