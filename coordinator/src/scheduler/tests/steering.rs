//! Pausing, resuming, cancelling and deleting.

use super::*;

#[test]
fn a_pause_recalls_the_work_and_leaves_the_files() {
    let mut cluster = Cluster::new(simple(500), 2);
    cluster.pass(1);
    cluster.steer(ID, State::Paused);
    cluster.steer(ID, State::Paused);
    cluster.pass(1);
    assert_eq!((cluster.running(ID), &cluster.recalls[..]), (0, &[(WorkerId(1), ID.into(), true)][..]));
    cluster.steer(ID, State::Running);
    assert_eq!(essence(&cluster.finish(ID, Cluster::step)), essence(&expected(&simple(500))));
}

#[test]
fn cancelling_frees_the_files_once_even_after_a_pause() {
    let mut cluster = Cluster::new(endless(), 1);
    cluster.steer(ID, State::Paused);
    cluster.steer(ID, State::Cancelled);
    assert_eq!(cluster.recalls.len(), 2);
    cluster.store();
    assert_eq!(Vec::from_iter(cluster.recalls.iter().map(|(.., keeps_files)| *keeps_files)), [true, false]);
}

#[test]
fn a_campaign_that_has_ended_cannot_be_steered_elsewhere() {
    let mut cluster = Cluster::new(endless(), 1);
    cluster.steer(ID, State::Cancelled);
    for _ in ["before it is stored", "and after"] {
        assert_eq!(cluster.scheduler.handle_steer(ID, State::Cancelled), Ok(()));
        let refusal = cluster.scheduler.handle_steer(ID, State::Running);
        assert_eq!(refusal, Err("campaign c has already ended: it is cancelled".into()));
        cluster.store();
    }
    assert_eq!(cluster.scheduler.handle_steer("x", State::Paused), Err("there is no campaign x".into()));
    let unreadable = Status { id: "x".into(), state: "failed".into(), message: "why".into(), ..Status::default() };
    cluster.scheduler.add_to_archive(unreadable);
    assert_eq!(cluster.scheduler.handle_steer("x", State::Running), Err("why".into()));
}

#[test]
fn only_a_campaign_that_has_ended_can_be_deleted() {
    let mut cluster = Cluster::new(endless(), 1);
    assert_eq!(cluster.scheduler.handle_delete(ID), Err("campaign c is running; cancel it first".into()));
    cluster.steer(ID, State::Cancelled);
    cluster.store();
    assert_eq!((cluster.scheduler.handle_delete(ID), cluster.scheduler.status(ID)), (Ok(()), None));
    assert!(cluster.scheduler.has_urgent_changes());
    assert_eq!(cluster.scheduler.take_batch(false, |_| false).deletions, [ID.to_owned()].into());
}

#[test]
fn an_abandoned_campaign_is_shown_as_ended_at_once_and_keeps_an_end_of_its_own() {
    let mut cluster = Cluster::new(simple(10), 1);
    cluster.until(|cluster| cluster.under_way.is_empty());
    cluster.submit("other", head(), endless());
    for (id, state) in [(ID, "finished"), ("other", "interrupted")] {
        cluster.scheduler.handle_abandon(id, State::Interrupted, None);
        assert_eq!(cluster.scheduler.status(id).unwrap().state, state);
    }
}
