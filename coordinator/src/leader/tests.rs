//! A leader on a real folder.

use morphgrid_engine::campaign::{MutationMode, Resources};
use morphgrid_engine::host::Halt;
use morphgrid_engine::message;
use morphgrid_engine::task::Order;
use morphgrid_proto::WORKER_PROTOCOL;
use morphgrid_proto::v1::{Chunk, File, SubmitRequest};
use morphgrid_proto::worker::v1::{self as wire, work_request, work_response};
use morphgrid_report::State;
use tempfile::TempDir;
use tonic::Code;

use super::*;
use crate::make_believe::{answer, head, plan};
use crate::store::Folder;

const CAMPAIGN: &str = "[target]\npython = 'm:f'\n[sources]\ngenerate = '1'\ncount = 1\n[relations.r]\nexpect = 'True'";

async fn take_over(root: &TempDir) -> Result<Arc<Leader>, Fault> {
    let blobs = Blobs::in_folder(&root.path().join("blobs")).unwrap();
    let register = Arc::new(Folder::open(&root.path().join("records")).unwrap());
    Leader::take_over(Stores { register, files: blobs.below("files"), blobs }, Scope::Cluster, &Options::default())
        .await
}

async fn while_leading<T>(root: &TempDir, work: impl AsyncFnOnce(&Leader) -> T) -> T {
    let leader = take_over(root).await.unwrap();
    tokio::select! {
        done = work(&leader) => done,
        () = leader.lead() => panic!("it was deposed"),
    }
}

async fn uploaded(leader: &Leader, request_id: &str) -> SubmitRequest {
    let digest = blake3::hash(CAMPAIGN.as_bytes()).to_hex().to_string();
    let chunk = Chunk { digest: digest.clone(), data: CAMPAIGN.into(), last: true };
    leader.files.receive(tokio_stream::once(Ok(chunk))).await.unwrap();
    let files = vec![File { path: "campaign.toml".into(), digest, executable: false }];
    SubmitRequest { campaign: "campaign.toml".into(), files, request_id: request_id.into(), ..SubmitRequest::default() }
}

async fn submit(leader: &Leader, request_id: &str) -> String {
    leader.submit(uploaded(leader, request_id).await).await.unwrap()
}

#[tokio::test]
async fn a_submit_that_is_sent_again_makes_one_campaign_under_any_leader() {
    let root = TempDir::new().unwrap();
    let (first, at_once) = while_leading(&root, async |it| tokio::join!(submit(it, "one"), submit(it, "one"))).await;
    while_leading(&root, async |leader| {
        assert_eq!([&at_once, &submit(leader, "one").await], [&first, &first]);
        assert_eq!(leader.look(Scheduler::campaign_counts), (1, 1));
        for request_id in ["two", "", ""] {
            submit(leader, request_id).await;
        }
        assert_eq!(leader.look(Scheduler::campaign_counts), (4, 4));
    })
    .await;
}

#[tokio::test]
async fn bad_submissions_are_refused_by_name() {
    while_leading(&TempDir::new().unwrap(), async |leader| {
        let good = uploaded(leader, "").await;
        let with = |paths: &mut dyn Iterator<Item = String>, digest: &str| {
            let more = paths.map(|path| File { path, digest: digest.into(), executable: false });
            SubmitRequest { files: good.files.iter().cloned().chain(more).collect(), ..good.clone() }
        };
        let digest = &good.files[0].digest;
        for (request, code, why) in [
            (with(&mut ["../up".into()].into_iter(), digest), Code::InvalidArgument, "inside the upload"),
            (with(&mut ["absent".into()].into_iter(), &"0".repeat(64)), Code::Aborted, "not been uploaded"),
            (with(&mut (0..200_000).map(|it| it.to_string()), digest), Code::InvalidArgument, "200000 files"),
            (SubmitRequest { priority: 101, ..good.clone() }, Code::InvalidArgument, "-100 to 100"),
            (SubmitRequest { weight: 1_001, ..good.clone() }, Code::InvalidArgument, "at most 1000"),
            (SubmitRequest { submitter: "a\nb".into(), ..good.clone() }, Code::InvalidArgument, "one line"),
        ] {
            let refusal = leader.submit(request).await.unwrap_err();
            assert!(refusal.code() == code && refusal.message().contains(why), "{refusal}");
        }

        (0..campaigns::MAX_QUEUED).for_each(|number| leader.enter(&number.to_string(), head()).unwrap());
        let refusal = leader.submit(good).await.unwrap_err();
        assert!(refusal.code() == Code::ResourceExhausted && refusal.message().contains("limit of 1000"), "{refusal}");
    })
    .await;
}

#[tokio::test]
async fn a_damaged_record_fails_its_own_campaign_only_and_a_newer_format_is_refused() {
    let root = TempDir::new().unwrap();
    let (damaged, sound) = while_leading(&root, async |it| (submit(it, "a").await, submit(it, "b").await)).await;
    let record = root.path().join(format!("records/{damaged}.json"));
    let written = std::fs::read_to_string(&record).unwrap();

    std::fs::write(&record, written.replace("\"format\":1", "\"format\":2")).unwrap();
    assert!(matches!(take_over(&root).await, Err(Fault::Refused(why)) if why.contains("has format 2")));

    std::fs::write(&record, &written[..20]).unwrap();
    let blobs = || std::fs::read_dir(root.path().join("blobs/campaigns")).unwrap().count();
    while_leading(&root, async |leader| {
        let status = leader.status(&damaged).unwrap();
        assert!(status.state == "failed" && status.message.contains("is damaged"), "{status:?}");
        assert_eq!(leader.snapshot(&damaged).await.err().unwrap().code(), Code::DataLoss);
        assert_eq!(leader.steer(&damaged, State::Running).await.unwrap_err().code(), Code::FailedPrecondition);
        assert_eq!(leader.status(&sound).unwrap().state, "running");
        leader.journal.sweep().await.unwrap();
        assert_eq!(blobs(), 4, "a head and a log for each");
        leader.delete(&damaged).await.unwrap();
        leader.journal.sweep().await.unwrap();
        assert_eq!(blobs(), 2);
    })
    .await;
}

#[tokio::test]
async fn a_submit_that_cannot_be_stored_says_what_has_become_of_it() {
    let root = TempDir::new().unwrap();
    let (records, away) = (root.path().join("records"), root.path().join("away"));
    while_leading(&root, async |leader| {
        std::fs::rename(&records, &away).unwrap();
        let refusal = leader.submit(uploaded(leader, "one").await).await.unwrap_err();
        let id = leader.look(Scheduler::statuses).remove(0).id;
        assert!(refusal.message().contains(&format!("accepted the campaign as {id}, but cannot store")), "{refusal}");
        // Once the trouble is known, nothing more is accepted.
        assert_eq!(leader.submit(uploaded(leader, "two").await).await.unwrap_err().code(), Code::Unavailable);
        assert_eq!(leader.look(Scheduler::campaign_counts), (1, 1));
        std::fs::rename(&away, &records).unwrap();
        assert_eq!(submit(leader, "one").await, id);
    })
    .await;
}

#[tokio::test]
async fn a_watcher_that_reads_nothing_holds_no_campaign_up_and_then_gets_every_finding() {
    while_leading(&TempDir::new().unwrap(), async |leader| {
        let (id, plan) = (submit(leader, "").await, plan(1_000, 0, MutationMode::Pairs));
        let ((watcher, mut updates), (outbox, mut orders)) = (mpsc::channel(1), mpsc::unbounded_channel());
        watcher.try_send(Ok(Default::default())).unwrap();
        let working = async {
            let resources = message::encode(&Resources::default());
            let hello = wire::Hello { protocol: WORKER_PROTOCOL, resources, ..Default::default() };
            let (worker, _) = leader.admit(hello, outbox).unwrap();
            while !leader.status(&id).unwrap().ended {
                let Some(work_response::Message::Assignment(it)) = orders.recv().await.unwrap().message else {
                    continue;
                };
                let done = answer(&message::decode::<Order>(&it.json).unwrap().task, &plan, 1.0, 0.005);
                let json = message::encode(&Ok::<_, Halt>(done));
                leader.hear(worker, work_request::Message::Outcome(wire::Outcome { lease: it.lease, json }));
                leader.flush().await.unwrap();
            }
            let mut read = Vec::<morphgrid_proto::v1::WatchResponse>::new();
            while !read.last().and_then(|last| last.status.as_ref()).is_some_and(|status| status.ended) {
                read.push(updates.recv().await.unwrap().unwrap());
            }
            read
        };
        let (watched, read) = tokio::join!(biased; leader.watch(&id, None, &watcher), working);
        watched.unwrap();
        let findings: Vec<_> = read.iter().map(|update| update.new_findings.len()).collect();
        assert_eq!(findings, [0, 0, 30]);
    })
    .await;
}
