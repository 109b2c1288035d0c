//! What goes to the store, and what waits until it is there.

use super::*;

#[test]
fn an_end_is_shown_and_the_workers_let_go_only_once_it_is_stored() {
    let mut cluster = Cluster::new(simple(100), 1);
    cluster.until(|cluster| cluster.under_way.is_empty());
    assert!(!cluster.status().ended && cluster.recalls.is_empty());
    let (epoch, batch) = (cluster.scheduler.epoch(), cluster.scheduler.take_batch(false, |_| false));
    assert!(matches!(batch.updates[0].progress, Written::Checkpoint(_)) && batch.updates[0].saved.is_none());
    assert_eq!(cluster.scheduler.handle_stored(batch).len(), 1);
    cluster.settle();
    let status = cluster.status();
    assert_eq!((status.ended, status.cursor, status.progress, cluster.scheduler.epoch()), (true, 1, 1.0, epoch + 1));
    assert_eq!(cluster.recalls, [(WorkerId(1), ID.into(), false)]);
}

#[test]
fn a_change_of_state_is_urgent_and_receipts_wait_for_progress() {
    let mut cluster = Cluster::new(endless(), 1);
    cluster.step();
    assert!(cluster.scheduler.has_urgent_changes());
    for updates in [1, 0] {
        cluster.step();
        let batch = cluster.scheduler.take_batch(false, |_| false);
        assert_eq!((batch.updates.len(), cluster.scheduler.has_urgent_changes()), (updates, false));
        cluster.scheduler.handle_stored(batch);
    }
    cluster.until(|cluster| cluster.given.len() == 4);
    assert!(cluster.receipts.is_empty());
    cluster.store();
    assert_eq!((&cluster.receipts[..], cluster.status().cursor), (&[0, 1, 2][..], 2));
    assert!(cluster.scheduler.take_batch(true, |_| false).updates.is_empty(), "nothing has happened since");
}

#[test]
fn the_stored_changes_add_up_to_the_checkpoint_and_tell_of_the_first_finding_once() {
    let plan = plan(300, 2, MutationMode::Pairs);
    let (mut cluster, mut replayed, mut first_findings) = (Cluster::new(plan.clone(), 2), Progress::default(), vec![]);
    while !cluster.is_running("shrink") && cluster.now < Duration::from_secs(60) {
        cluster.step();
        for update in cluster.scheduler.take_batch(true, |_| false).updates {
            let Written::Changes(lines) = update.progress else { panic!("no checkpoint was wanted") };
            let changes = lines.split_inclusive(|&byte| byte == b'\n').map(|line| message::decode(line).unwrap());
            changes.for_each(|change| replayed.apply(change, Some(&plan)));
            first_findings.extend(update.has_first_finding.then(|| cluster.status().findings));
        }
    }
    assert!(matches!(first_findings[..], [(1..)]), "{first_findings:?}");
    assert_eq!(message::encode(&replayed), message::encode(&cluster.scheduler.jobs[ID].progress));
    cluster.step();
    let Written::Checkpoint(whole) = &cluster.scheduler.take_batch(true, |_| true).updates[0].progress else {
        panic!("a checkpoint was wanted")
    };
    assert_eq!(*whole, message::encode(&cluster.scheduler.jobs[ID].progress));
}

#[test]
fn a_corpus_gets_its_cases_only_from_a_campaign_that_finishes() {
    let mut cluster = Cluster::new(Plan { save: Some("hard".into()), ..simple(100) }, 1);
    let saved = |cluster: &mut Cluster| cluster.scheduler.take_batch(true, |_| false).updates.remove(0).saved;
    cluster.step();
    assert!(saved(&mut cluster).is_none());
    cluster.until(|cluster| cluster.under_way.is_empty());
    assert_eq!(saved(&mut cluster).unwrap().0, "hard");
}

#[test]
fn a_late_write_for_a_deleted_campaign_does_not_end_its_namesake() {
    let mut cluster = Cluster::new(endless(), 1);
    cluster.steer(ID, State::Cancelled);
    let batch = cluster.scheduler.take_batch(true, |_| false);
    cluster.scheduler.handle_delete(ID).unwrap();
    cluster.submit(ID, head(), endless());
    assert!(cluster.scheduler.handle_stored(batch).is_empty() && !cluster.status().ended);
}

#[test]
fn watchers_are_woken_by_each_change_of_state_and_by_the_first_trouble() {
    let mut cluster = Cluster::new(endless(), 1);
    cluster.steer(ID, State::Paused);
    let mut epochs = vec![cluster.scheduler.epoch()];
    for _ in 0..2 {
        cluster.scheduler.handle_store_trouble("disk full".into());
        epochs.push(cluster.scheduler.epoch());
    }
    cluster.store();
    epochs.push(cluster.scheduler.epoch());
    assert_eq!(epochs, [1, 2, 2, 3]);
}
