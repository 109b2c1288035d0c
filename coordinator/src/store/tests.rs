//! One suite for every register and every blob store, and then what only etcd must do.

use std::sync::Arc;

use morphgrid_proto::v1::Chunk;
use morphgrid_testbed::S3;
use tempfile::TempDir;
use tokio::sync::mpsc;
use tonic::{Code, Status};

use super::*;

fn put(key: &str, value: &str) -> Entry {
    (key.into(), Some(value.into()))
}

async fn keeps_records(register: &dyn Register) {
    // More than fit in one of etcd's transactions, or on one page.
    let entries: Vec<_> = (0..400).map(|number| put(&format!("k{number}"), &number.to_string())).collect();
    register.write(&entries).await.unwrap();
    register.write(&[put("k1", "changed"), ("k2".into(), None), ("never".into(), None)]).await.unwrap();
    register.write(&[]).await.unwrap();
    let all = register.read_all().await.unwrap();
    assert_eq!((all.len(), all["k1"].as_slice(), all["k399"].as_slice()), (399, &b"changed"[..], &b"399"[..]));
    assert_eq!((register.read("k3").await, register.read("k2").await), (Ok(Some(b"3".into())), Ok(None)));
}

fn digest(contents: &[u8]) -> String {
    blake3::hash(contents).to_hex().to_string()
}

async fn upload(files: &Files, digest: &str, contents: &[u8]) -> Result<(), Status> {
    let chunk = |data: &[u8], last| Ok(Chunk { digest: digest.into(), data: data.into(), last });
    let chunks: Vec<_> = contents.chunks(1 << 20).map(|data| chunk(data, false)).chain([chunk(&[], true)]).collect();
    files.receive(tokio_stream::iter(chunks)).await
}

async fn download(files: &Files, digest: &str) -> Result<Vec<u8>, Status> {
    let (sender, mut chunks) = mpsc::channel(100);
    files.send(&[digest.into()], &sender).await?;
    Ok(std::iter::from_fn(|| chunks.try_recv().ok()).flat_map(|chunk| chunk.unwrap().data).collect())
}

async fn keeps_files(blobs: Blobs, register: Arc<dyn Register>) {
    let (files, large) =
        (Files::new(blobs.below("files")), Vec::from_iter((0..11_000_000u32).map(|at| (at % 251) as u8)));
    let contents = [&b""[..], b"small", &large];
    let digests = contents.map(digest);
    for (digest, contents) in digests.iter().zip(contents) {
        let forged = upload(&files, digest, &[contents, b"!"].concat()).await;
        assert_eq!(forged.unwrap_err().code(), Code::InvalidArgument);
        assert_eq!(files.sizes(std::slice::from_ref(digest), true).await.unwrap(), [None]);
        upload(&files, digest, contents).await.unwrap();
        assert!(download(&files, digest).await.unwrap() == contents);
    }

    blobs.put(&format!("files/{}", digests[1]), "rotten".into()).await.unwrap();
    assert_eq!(download(&files, &digests[1]).await.unwrap_err().code(), Code::DataLoss);
    assert_eq!(files.sizes(&digests, true).await.unwrap(), [Some(0), None, Some(11_000_000)]);

    assert!(files.unpinned().await.unwrap().is_empty());
    files.unpin(&digests).await;
    let unneeded = Vec::from_iter(files.unpinned().await.unwrap());
    // Someone begins to submit one of them while the collection is under way.
    files.sizes(&digests[..1], true).await.unwrap();
    files.collect(unneeded, &Journal::open(register, blobs, None).await.unwrap().0).await.unwrap();
    assert_eq!(files.sizes(&digests, true).await.unwrap(), [Some(0), None, None]);
}

fn in_folder(root: &TempDir, name: &str) -> (Folder, Blobs) {
    (
        Folder::open(&root.path().join(name).join("r")).unwrap(),
        Blobs::in_folder(&root.path().join(name).join("b")).unwrap(),
    )
}

#[tokio::test]
async fn a_folder_keeps_records_and_files() {
    let root = TempDir::new().unwrap();
    keeps_records(&in_folder(&root, "a").0).await;
    let (register, blobs) = in_folder(&root, "b");
    keeps_files(blobs, Arc::new(register)).await;
}

#[tokio::test]
#[ignore = "needs scripts/services"]
async fn s3_keeps_files_and_refuses_a_wrong_key() {
    let (root, s3) = (TempDir::new().unwrap(), S3::start());
    keeps_files(Blobs::open(S3::URL, s3.variables()).unwrap(), Arc::new(in_folder(&root, "a").0)).await;
    let wrong = s3.variables().into_iter().chain([("AWS_SECRET_ACCESS_KEY".into(), "wrong".into())]);
    assert!(matches!(Blobs::open(S3::URL, wrong).unwrap().get("any").await, Err(Fault::Refused(_))));
}

#[test]
fn s3_without_credentials_is_refused_before_any_request() {
    assert!(matches!(Blobs::open("s3://bucket", []), Err(Fault::Refused(why)) if why.contains("needs credentials")));
}

#[tokio::test]
async fn a_register_works_only_with_its_own_blobs() {
    let root = TempDir::new().unwrap();
    let [(ours, our_blobs), (theirs, their_blobs), (new, empty)] = ["a", "b", "c"].map(|name| in_folder(&root, name));
    for (register, blobs) in [(&ours, &our_blobs), (&theirs, &their_blobs), (&ours, &our_blobs)] {
        identity::bind(register, blobs).await.unwrap();
    }
    for (register, blobs, why) in
        [(&ours, &their_blobs, "another"), (&new, &our_blobs, "another"), (&ours, &empty, "same")]
    {
        assert!(matches!(identity::bind(register, blobs).await, Err(Fault::Refused(said)) if said.contains(why)));
    }
}

#[cfg(feature = "etcd")]
mod in_etcd {
    use morphgrid_testbed::{Etcd, Proxy};

    use super::etcd::{Candidacy, EtcdRegister, Seat};
    use super::*;

    fn at(endpoints: &[String]) -> crate::Etcd {
        crate::Etcd { endpoints: endpoints.into(), prefix: "/test".into(), tls: None, login: None, compacts: true }
    }

    async fn win(etcd: &Etcd) -> (Candidacy, u64) {
        let mut candidacy = Candidacy::start(at(&etcd.addresses), "here:1".into()).unwrap();
        let seat = candidacy.seat.wait_for(|seat| matches!(seat, Seat::Won { .. })).await.unwrap().clone();
        let Seat::Won { term } = seat else { unreachable!() };
        (candidacy, term)
    }

    #[tokio::test]
    #[ignore = "needs scripts/services"]
    async fn it_keeps_records_and_fences_off_a_former_leader() {
        let etcd = Etcd::start(1);
        let (first, term) = win(&etcd).await;
        let former = EtcdRegister::new(at(&etcd.addresses), term);
        keeps_records(&former).await;

        first.withdraw().await;
        assert_eq!(former.write(&[put("k1", "while nobody leads")]).await, Err(Fault::Deposed));
        let _second = win(&etcd).await;
        assert_eq!(former.write(&[put("k1", "while another leads")]).await, Err(Fault::Deposed));
        assert_eq!(former.write(&[]).await, Err(Fault::Deposed));
        assert_eq!(former.read("k1").await, Ok(Some(b"changed".into())));
    }

    #[tokio::test]
    #[ignore = "needs scripts/services"]
    async fn a_silent_member_is_passed_over_and_a_late_write_cannot_undo_a_later_one() {
        let etcd = Etcd::start(1);
        let (_leader, term) = win(&etcd).await;
        let link = Proxy::to(&etcd.addresses[0]);
        let register = EtcdRegister::new(at(&[link.address.clone(), etcd.addresses[0].clone()]), term);
        register.write(&[put("key", "first")]).await.unwrap();
        link.set_cut(true);
        register.write(&[put("key", "second")]).await.unwrap();
        let straggler = register.transaction(&[put("key", "second")]);
        register.write(&[put("key", "third")]).await.unwrap();

        let mut client = etcd_client::Client::connect(&etcd.addresses, None).await.unwrap();
        assert!(!client.txn(straggler).await.unwrap().succeeded());
        assert_eq!(register.read("key").await, Ok(Some(b"third".into())));
    }
}
