//! Decides which campaign gets a free core, and on which worker.

use std::cmp::{Ordering, Reverse};
use std::collections::VecDeque;

use morphgrid_engine::task::Order;

use super::job::Offer;
use super::shares::Standing;
use super::sizing::{Scale, cache_from};
use super::worker::{Isolation, Room, Worker};
use super::{Command, Event, Lease, Scheduler, WorkerId};

/// A worker stays with a campaign that it has built until another is this much further behind.
const LOYALTY: f64 = 1.25;

struct Candidate<'a> {
    campaign: &'a str,
    submitter: &'a str,
    /// Priority, and then GPU work, which would otherwise leave a GPU idle for want of a core.
    rank: (Reverse<i32>, Reverse<bool>),
    standing: Standing,
    is_running: bool,
    is_held: bool,
}

impl Candidate<'_> {
    fn is_nearly_as_due_as(&self, first: &Self) -> bool {
        let level = |of: &Self| {
            if self.submitter == first.submitter { of.standing.of_campaign } else { of.standing.of_submitter }
        };
        self.rank == first.rank && level(self) <= LOYALTY * level(first)
    }
}

impl Scheduler {
    /// Hands out tasks until workers or work run out.
    pub(super) fn fill(&mut self) {
        if self.is_held_back() {
            return;
        }
        // Those that have a campaign's files and build get the first pick of its work.
        for only_if_held in [true, false] {
            // A task to each in turn, so that a short campaign is spread over machines.
            let (mut cursor, mut again) = (WorkerId(0), VecDeque::new());
            while self.active.iter().any(|(campaign, it)| it.slots > 0 && self.jobs[campaign].may_have_work()) {
                let unasked = self.idle.range(cursor..).next().copied();
                cursor = unasked.map_or(WorkerId(u64::MAX), |worker| WorkerId(worker.0 + 1));
                let Some(worker) = unasked.or_else(|| again.pop_front()) else { break };
                if self.assign(worker, only_if_held) && self.idle.contains(&worker) {
                    again.push_back(worker);
                }
            }
        }
    }

    /// The campaigns that `worker` could take, the most deserving first.
    fn candidates(&self, worker: &Worker) -> Vec<String> {
        let mut candidates = Vec::new();
        for campaign in self.active.keys() {
            let (job, held) = (&self.jobs[campaign], worker.holds.get(campaign));
            let head = &job.head;
            if job.may_have_work()
                && worker.offers.suffice_for(&head.resources)
                && held.is_none_or(|setbacks| setbacks.allow_a_try(self.now))
            {
                candidates.push(Candidate {
                    campaign,
                    submitter: &head.submitter,
                    rank: (Reverse(head.priority), Reverse(head.resources.gpus > 0)),
                    standing: self.shares.standing(&head.submitter, campaign),
                    is_running: job.running() > 0,
                    is_held: held.is_some(),
                });
            }
        }
        candidates.sort_by(|a, b| (a.rank, a.standing).partial_cmp(&(b.rank, b.standing)).unwrap_or(Ordering::Equal));
        if let Some(first) = candidates.first().filter(|first| first.is_running && !first.is_held)
            && let Some(held) = candidates.iter().position(|other| other.is_held && other.is_nearly_as_due_as(first))
        {
            candidates[..=held].rotate_right(1);
        }
        candidates.into_iter().map(|candidate| candidate.campaign.to_owned()).collect()
    }

    /// Gives the worker one task, if any suits it.
    fn assign(&mut self, id: WorkerId, only_if_held: bool) -> bool {
        let candidates = self.candidates(&self.workers[&id]);
        let lease = Lease { worker: id, number: self.workers[&id].next_lease };
        for as_second_copy in [false, true] {
            let mut room = self.workers[&id].free;
            for campaign in &candidates {
                let (worker, scale) = (&self.workers[&id], self.scale(campaign));
                let need = Room::of(&self.jobs[campaign].head.resources);
                if room.fits(need) == 0 {
                    // Small tasks would otherwise take each part as it frees, and a large one never start.
                    let own = worker.leases.values().filter(|&of| of == campaign).count() as i128;
                    if Room::of(&worker.offers).plus(-own, need).fits(need) > 0 {
                        room = room.saving_up_for(need);
                    }
                    continue;
                }
                if only_if_held && !worker.holds.contains_key(campaign) {
                    return false;
                }
                let (job, now) = (self.jobs.get_mut(campaign).expect("an active campaign has a job"), self.now);
                if let Some(offer) =
                    if as_second_copy { job.second_copy(lease, now) } else { job.next(lease, scale, now) }
                {
                    self.events.extend(as_second_copy.then_some(Event::SecondCopy));
                    self.send(lease, campaign, offer, scale);
                    return true;
                }
            }
        }
        false
    }

    pub(super) fn scale(&self, campaign: &str) -> Scale {
        let job = &self.jobs[campaign];
        let luggage_bytes = job.brief().map_or(0, |brief| brief.len()) + job.progress.course.latest_state_bytes();
        let (slots, shard_time) = (self.active[campaign].slots.max(1), self.settings.shard_time);
        Scale { slots, cores: self.cores, luggage_bytes, uses_a_gpu: job.head.resources.gpus > 0, shard_time }
    }

    fn send(&mut self, lease: Lease, campaign: &str, Offer { task, ticket, alone }: Offer, scale: Scale) {
        let job = &self.jobs[campaign];
        let order = Order {
            picks: job.plan.as_ref().map(|plan| job.progress.search.picks_for(&task, plan)).unwrap_or_default(),
            task,
            packages: job.plan.as_ref().map(|plan| plan.packages.clone()),
            brief: job.brief().cloned(),
            resources: job.head.resources.clone(),
            cache_from: (job.head.uses_cache && self.settings.has_cache).then(|| cache_from(self.busy_cores)),
        };
        self.shares.fade(f64::from(order.resources.cpus) / scale.cores as f64);
        let command =
            Command::Assign { lease: lease.number, campaign: campaign.into(), order: Box::new(order), ticket };
        match self.workers.get_mut(&lease.worker) {
            Some(worker) if alone => worker.isolation = Some(Isolation { lease: lease.number, unsent: Some(command) }),
            _ => self.commands.push_back((lease.worker, command)),
        }
        self.occupy(lease, campaign);
    }
}
