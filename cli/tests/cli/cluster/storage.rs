//! What a coordinator keeps, what it deletes, and what it does when its store fails it.

use std::fs;
use std::path::PathBuf;

use morphgrid_testbed::Proxy;

use super::*;

const BLOBS: &str = "../c0/coordinator/blobs";

fn blobs(cluster: &Cluster, folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(cluster.sandbox.path(&format!("{BLOBS}/{folder}"))).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn deleting_a_campaign_collects_the_blobs_that_no_other_needs() {
    let cluster = Cluster::new("calm");
    let (mut coordinator, _worker) = (cluster.coordinator(&[]), cluster.worker("a"));
    let first = cluster.submit(&["--count=100"]);
    cluster.sandbox.write("more.txt", "only the second has this");
    let second = cluster.submit(&["--count=100"]);
    let (result, _) = (cluster.result(&first, 1), cluster.result(&second, 1));
    let counts = || (blobs(&cluster, "files").len(), blobs(&cluster, "campaigns").len());
    eventually("each has a head, a plan and a checkpoint", || counts() == (5, 6));

    coordinator.restart();
    eventually("it is back", || cluster.ask(&["list"]).code == 0);
    cluster.ask(&["delete", &second]).exited(0);
    eventually("the second's own blobs are gone", || counts() == (4, 3));
    assert_eq!(cluster.ask(&["report", &first]).json(1), result);
    cluster.ask(&["delete", &first]).exited(0);
    eventually("all are gone", || counts() == (0, 0));
}

#[test]
fn keep_deletes_only_campaigns_that_have_ended() {
    let cluster = Cluster::new("calm");
    let _coordinator = cluster.coordinator(&["--keep=1s"]);
    let (waiting, cancelled) = (cluster.submit(&[]), cluster.submit(&[]));
    cluster.ask(&["cancel", &cancelled]).exited(0);
    eventually("it is deleted", || cluster.ask(&["status", &cancelled]).code == 2);
    assert_eq!(cluster.status(&waiting)["state"], "running");
}

#[test]
fn a_run_made_here_can_be_deleted() {
    let sandbox = Cluster::new("calm").sandbox;
    let id = sandbox.run(1, &["--count=100"])["id"].as_str().unwrap().to_owned();
    sandbox.morphgrid(&["delete", &id]).exited(0);
    sandbox.morphgrid(&["delete", &id]).exited(2).said(&["no run made here"]);
    assert_eq!(fs::read_dir(sandbox.path("../data/runs/campaigns")).unwrap().count(), 0);
}

#[test]
fn damaged_progress_fails_the_campaign_and_resuming_gives_the_right_result() {
    let cluster = Cluster::new("hold");
    let (mut coordinator, _worker) = (cluster.coordinator(&[]), cluster.worker("a"));
    cluster.submit(&[]);
    let id = cluster.midway();
    cluster.store_progress(&id);
    coordinator.kill();
    for blob in blobs(&cluster, "campaigns") {
        // Still good JSON, and a wrong count.
        fs::write(&blob, fs::read_to_string(&blob).unwrap().replace("\"held\":", "\"held\":1")).unwrap();
    }
    coordinator.restart();
    eventually("it is back", || cluster.ask(&["list"]).code == 0);
    cluster.ask(&["report", &id]).exited(3).said(&["stored progress is lost", "is damaged"]);
    cluster.release();
    cluster.ask(&["resume", &id]).exited(0);
    assert_eq!(essence(cluster.result(&id, 1)), *UNDISTURBED);

    // Once it has ended, there is only the error.
    blobs(&cluster, "campaigns").iter().for_each(|blob| fs::write(blob, "{}").unwrap());
    coordinator.restart();
    eventually("it is back", || cluster.ask(&["list"]).code == 0);
    cluster.ask(&["report", &id]).exited(3).said(&["is damaged"]);
}

#[test]
fn a_damaged_file_never_runs_and_submitting_it_again_mends_it() {
    let cluster = Cluster::new("calm");
    let _coordinator = cluster.coordinator(&[]);
    let id = cluster.submit(&[]);
    let digest = blake3::hash(TOTAL.as_bytes()).to_hex();
    cluster.sandbox.write(&format!("{BLOBS}/files/{digest}"), &TOTAL.replace("40", "41"));
    let _worker = cluster.worker("a");
    cluster.ask(&["watch", &id]).exited(3).said(&[&format!("{digest} is damaged or missing")]);
    cluster.submit(&["--count=1"]);
    cluster.ask(&["resume", &id]).exited(0);
    assert_eq!(essence(cluster.result(&id, 1)), *UNDISTURBED);
}

/// Makes every write to a folder fail, for root too, until the guard is dropped.
struct Blocked(PathBuf);

impl Blocked {
    fn new(folder: PathBuf) -> Self {
        // A write may make the folder anew between the two steps.
        fs::rename(&folder, folder.with_extension("away")).unwrap();
        while fs::write(&folder, "").is_err() {
            for entry in fs::read_dir(&folder).unwrap().flatten() {
                let _ = fs::rename(entry.path(), folder.with_extension("away").join(entry.file_name()));
            }
            let _ = fs::remove_dir(&folder);
        }
        Self(folder)
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        fs::remove_file(&self.0).and_then(|()| fs::rename(self.0.with_extension("away"), &self.0)).unwrap();
    }
}

#[test]
fn a_store_that_fails_pauses_the_cluster_and_says_why() {
    let cluster = Cluster::new("slow");
    let (_coordinator, _worker) = (cluster.coordinator(&[]), cluster.worker("a"));
    cluster.submit(&[]);
    let id = cluster.midway();
    let blocked = Blocked::new(cluster.sandbox.path("../c0/coordinator/records"));
    eventually("it pauses", || cluster.message(&id).starts_with("paused until the store works again: cannot use"));
    eventually("no task is left running", || cluster.status(&id)["running"] == 0);
    drop(blocked);
    cluster.release();
    assert_eq!(essence(cluster.result(&id, 1)), *UNDISTURBED);
}

#[test]
fn a_run_whose_store_fails_stops_with_what_it_has() {
    let sandbox = Cluster::new("slow").sandbox;
    let run = sandbox.start(&["run", ".", "--json"]);
    eventually("it runs", || sandbox.morphgrid(&["list", "--json"]).json(0)[0]["groups"]["held"].as_u64() > Some(0));
    let _blocked = Blocked::new(sandbox.path("../data/runs/records"));
    let ran = run.finish();
    let result = ran.said(&["could not be saved", "runs/records"]).json(3);
    assert!(result["state"] == "failed" && result["groups"]["held"].as_u64() > Some(0));
}

#[test]
fn a_submit_whose_reply_is_lost_makes_one_campaign() {
    let cluster = Cluster::new("calm");
    let (_coordinator, link) = (cluster.coordinator(&[]), Proxy::to(&cluster.address(0)));
    let campaigns = || cluster.ask(&["list"]).json(0).as_array().unwrap().clone();
    assert!(campaigns().is_empty());
    // The campaign is made, but cannot be confirmed until the store is back, and by then the link is cut.
    let blocked = Blocked::new(cluster.sandbox.path("../c0/coordinator/records"));
    let submit = cluster.sandbox.start(&["submit", ".", "--json", "--coordinator", &link.address]);
    eventually("the campaign is made", || campaigns().len() == 1);
    link.set_replies_cut(true);
    drop(blocked);
    let id = campaigns()[0]["id"].as_str().unwrap().to_owned();
    cluster.store_progress(&id);
    link.set_replies_cut(false);
    assert_eq!((&submit.finish().json(0)["id"], campaigns().len()), (&id.into(), 1));
}

#[test]
fn the_blobs_of_another_cluster_and_bad_urls_are_refused() {
    let cluster = Cluster::new("calm");
    let _coordinator = cluster.coordinator(&[]);
    cluster.submit(&[]);
    let taken = format!("file://{}", cluster.sandbox.path(BLOBS).display());
    for (url, why) in
        [(taken.as_str(), "another cluster"), ("blobs", "neither file://"), ("s3://b", "needs credentials")]
    {
        let mut command = cluster.coordinator_command(1, &["--blobs", url]);
        let aws = std::env::vars_os().map(|(name, _)| name).filter(|name| name.as_encoded_bytes().starts_with(b"AWS_"));
        aws.for_each(|name| _ = command.env_remove(name));
        Ran::of(&mut command).exited(2).said(&[why]);
    }
}
