//! Two coordinators on a three-member etcd and an S3 server, and what can go wrong among them.
//!
//! Each campaign crawls until its faults are over, and must then end as if there had been none.

use std::time::{Duration, Instant};

use morphgrid_testbed::{Certificates, Etcd, Proxy, S3};
use rustix::process::Signal;

use super::*;

struct Stack {
    submitted: Option<Running>,
    watcher: Option<Running>,
    workers: Vec<Server>,
    /// Number 0 leads at first.
    coordinators: Vec<Server>,
    /// Every link of coordinator 0: first the one that workers and clients take to it, and then its own to etcd.
    links: Vec<Proxy>,
    etcd: Etcd,
    s3: S3,
    cluster: Cluster,
    id: String,
}

impl Stack {
    fn start() -> Self {
        let (mut cluster, etcd, s3) = (Cluster::new("slow"), Etcd::start(3), S3::start());
        let links: Vec<_> = [cluster.address(0)].iter().chain(&etcd.addresses).map(|to| Proxy::to(to)).collect();
        let linked: Vec<_> = links.iter().map(|link| link.address.clone()).collect();
        let start = |number, members: &[String], address: &str| {
            let flags = ["--etcd", &members.join(","), "--blobs", S3::URL, "--advertise", address];
            let mut command = cluster.coordinator_command(number, &flags);
            command.envs(s3.variables());
            let coordinator = cluster.serve(number, command);
            eventually("it knows the leader", || cluster.get(number, "/readyz", "").contains(" 200 "));
            coordinator
        };
        let coordinators = vec![start(0, &linked[1..], &linked[0]), start(1, &etcd.addresses, &cluster.address(1))];

        // One worker knows only the standby.
        cluster.flags = vec![format!("--coordinator={}", cluster.address(1))];
        let by_way_of_the_standby = cluster.worker("a");
        cluster.flags = vec![format!("--coordinator={},{}", linked[0], cluster.address(1))];
        let workers = vec![by_way_of_the_standby, cluster.worker("b")];
        let submitted = Some(cluster.start(&["submit", ".", "--wait", "--json"]));
        let id = cluster.midway();
        let watcher = Some(cluster.start(&["watch", &id]));
        let stack = Self { submitted, watcher, workers, coordinators, links, etcd, s3, cluster, id };
        stack.work_goes_on();
        stack
    }

    fn leads(&self, coordinator: usize) -> bool {
        self.cluster.get(coordinator, "/api/v1/workers", "").contains(" 200 ")
    }

    /// Waits until two workers have each finished a task that the present leader gave them.
    fn work_goes_on(&self) {
        let done = || -> Option<Vec<(u64, u64)>> {
            let workers: Vec<Value> = serde_json::from_str(&self.cluster.ask(&["workers"]).stdout).ok()?;
            workers.iter().map(|worker| worker["id"].as_u64().zip(worker["tasks_done"].as_u64())).collect()
        };
        let mut first_seen = std::collections::HashMap::new();
        eventually("work goes on", || {
            // The first of them may be one that it brought along.
            let is_busy = |(id, tasks): &(u64, u64)| *tasks >= 2 + *first_seen.entry(*id).or_insert(*tasks);
            done().unwrap_or_default().into_iter().filter(is_busy).count() == 2
        });
    }

    fn ends_undisturbed(&mut self) {
        assert_eq!(self.cluster.status(&self.id)["phase"], "groups", "it was meant to be under way still");
        self.cluster.release();
        assert_eq!(essence(self.submitted.take().unwrap().finish().json(1)), *UNDISTURBED);
        self.watcher.take().unwrap().finish().exited(1).said(&["finished"]);
    }
}

#[test]
#[ignore = "needs scripts/services"]
fn when_the_leader_is_killed_work_resumes_within_ten_seconds() {
    let mut stack = Stack::start();
    for (leader, successor) in [(0, 1), (1, 0)] {
        let before = stack.cluster.held(&stack.id);
        stack.coordinators[leader].kill();
        let died = Instant::now();
        // That the campaign has tasks running means that workers have found the successor, and it has given them work.
        eventually("the successor hands out work", || {
            let status = stack.cluster.get(successor, &format!("/api/v1/campaigns/{}", stack.id), "");
            let status: Value = serde_json::from_str(status.split("\r\n\r\n").nth(1).unwrap()).unwrap();
            status["running"] == 2 && status["groups"]["held"].as_u64() > Some(before)
        });
        // It is made of the lease's and other timers, and not of the machine's speed.
        println!("work resumed after {:?}", died.elapsed());
        assert!(died.elapsed() < Duration::from_secs(10));
        stack.coordinators[leader].restart();
        stack.work_goes_on();
    }
    stack.ends_undisturbed();
}

#[test]
#[ignore = "needs scripts/services"]
fn a_leader_that_is_frozen_and_woken_stands_down_and_harms_nothing() {
    let mut stack = Stack::start();
    stack.coordinators[0].signal(Signal::STOP);
    eventually("the standby leads", || stack.leads(1));
    stack.work_goes_on();
    stack.coordinators[0].signal(Signal::CONT);
    let standing_by = format!("not leading: {} leads", stack.cluster.address(1));
    eventually("it stands by", || stack.coordinators[0].log().contains(&standing_by));
    stack.work_goes_on();

    // It takes over again from what the other has stored, and at once if that one stops in good order.
    stack.coordinators[1].signal(Signal::TERM);
    eventually("it leads again", || stack.leads(0));
    stack.ends_undisturbed();
}

#[test]
#[ignore = "needs scripts/services"]
fn the_loss_of_an_etcd_member_is_ridden_through() {
    let mut stack = Stack::start();
    // First the member that the leader talks to, and then the one that leads etcd.
    stack.etcd.members[0].kill();
    stack.work_goes_on();
    stack.cluster.store_progress(&stack.id);
    stack.etcd.members[0].restart();
    eventually("etcd is whole", || stack.etcd.ctl(&["endpoint", "health"]).status.success());
    let leader = stack.etcd.leader();
    stack.etcd.members[leader].signal(Signal::STOP);
    stack.work_goes_on();
    stack.cluster.store_progress(&stack.id);
    stack.ends_undisturbed();
}

#[test]
#[ignore = "needs scripts/services"]
fn without_a_quorum_nobody_leads_and_with_its_return_work_goes_on() {
    let mut stack = Stack::start();
    stack.etcd.members[..2].iter_mut().for_each(Server::kill);
    eventually("nobody is ready", || [0, 1].iter().all(|&it| stack.cluster.get(it, "/readyz", "").contains(" 503 ")));
    stack.cluster.ask(&["status", &stack.id]).exited(3).said(&["found no leader", "cannot use etcd"]);
    stack.etcd.members[..2].iter_mut().for_each(Server::restart);
    stack.work_goes_on();
    stack.ends_undisturbed();
}

#[test]
#[ignore = "needs scripts/services"]
fn a_leader_that_is_cut_off_is_replaced() {
    let mut stack = Stack::start();
    // From everyone, so that its workers hear nothing of its going.
    stack.links.iter().for_each(|link| link.set_cut(true));
    eventually("the standby leads", || stack.leads(1));
    stack.work_goes_on();
    stack.links.iter().for_each(|link| link.set_cut(false));
    eventually("it is back as a standby", || stack.cluster.get(0, "/readyz", "").contains(" 200 ") && !stack.leads(0));
    stack.coordinators[1].restart();
    eventually("somebody leads", || stack.cluster.ask(&["list"]).code == 0);
    if stack.leads(1) {
        stack.coordinators[1].kill();
        eventually("it leads again", || stack.leads(0));
        stack.coordinators[1].restart();
    }
    stack.work_goes_on();

    // From etcd only, so that it must let its workers go.
    stack.links[1..].iter().for_each(|link| link.set_cut(true));
    eventually("the standby leads, and it does not", || stack.leads(1) && !stack.leads(0));
    stack.work_goes_on();
    stack.links.iter().for_each(|link| link.set_cut(false));
    stack.ends_undisturbed();
}

#[test]
#[ignore = "needs scripts/services"]
fn when_every_worker_is_lost_the_campaign_waits_and_etcd_stays_small() {
    let mut stack = Stack::start();
    stack.workers.iter_mut().for_each(Server::kill);
    eventually("it says why it waits", || stack.cluster.message(&stack.id).contains("waiting for a worker"));
    stack.workers.iter_mut().for_each(Server::restart);
    stack.work_goes_on();

    (0..100).for_each(|_| stack.cluster.store_progress(&stack.id));
    let everything = String::from_utf8(stack.etcd.ctl(&["get", "--prefix", ""]).stdout).unwrap();
    assert!(everything.lines().count() == 2 * 4 && everything.len() < 4_096, "four small keys: {everything}");
    eventually("its history is compacted", || {
        String::from_utf8_lossy(&stack.etcd.ctl(&["get", "any", "--rev=50"]).stderr).contains("compacted")
    });
    assert!(stack.s3.count("campaigns") <= 40);
    stack.ends_undisturbed();
}

#[test]
#[ignore = "needs scripts/services"]
fn without_s3_the_campaign_pauses_and_deleting_it_empties_the_bucket() {
    let mut stack = Stack::start();
    stack.s3.server.signal(Signal::STOP);
    eventually("it pauses", || stack.cluster.message(&stack.id).starts_with("paused until the store works again"));
    stack.s3.server.signal(Signal::CONT);
    stack.work_goes_on();
    stack.ends_undisturbed();

    assert_eq!(stack.s3.count("files"), 4);
    stack.cluster.ask(&["delete", &stack.id]).exited(0);
    eventually("its blobs are gone", || stack.s3.count("files") + stack.s3.count("campaigns") == 0);
}

#[test]
#[ignore = "needs scripts/services"]
fn etcd_may_want_tls_and_a_login() {
    let (cluster, files) = (Cluster::new("calm"), Certificates::for_host(own_host()));
    let etcd = Etcd::protected(&files, "grid", "open sesame", "/ours/");
    cluster.sandbox.write("../password", "open sesame\n");
    cluster.sandbox.write("../wrong", "guess");
    let command = |more: &[&str]| {
        let blobs = format!("--blobs=file://{}", cluster.sandbox.path("../blobs").display());
        let mut command = cluster.coordinator_command(0, &[&["--etcd", &etcd.addresses[0], &blobs], more].concat());
        for (flag, file) in [("ca", "ca.pem"), ("cert", "client.pem"), ("key", "client.key")] {
            command.arg(format!("--etcd-{flag}={}", files.path(file)));
        }
        command
    };
    let (user, password, prefix) = ("--etcd-user=grid", "--etcd-password-file=../password", "--etcd-prefix=/ours");
    Ran::of(&mut command(&[user, "--etcd-password-file=../wrong", prefix])).exited(2).said(&["authentication failed"]);
    Ran::of(&mut command(&[user, password])).exited(2).said(&["permission denied"]);

    let (_coordinator, _worker) = (cluster.serve(0, command(&[user, password, prefix])), cluster.worker("a"));
    assert_eq!(essence(cluster.ask(&["submit", ".", "--wait"]).json(1)), *UNDISTURBED);
}

#[test]
#[ignore = "needs scripts/services"]
fn a_leader_that_loses_its_lease_while_it_stops_still_ends_well() {
    let (cluster, etcd) = (Cluster::new("calm"), Etcd::start(1));
    let blobs = format!("--blobs=file://{}", cluster.sandbox.path("../blobs").display());
    let coordinator = Running::of(&mut cluster.coordinator_command(0, &["--etcd", &etcd.addresses[0], &blobs]));
    eventually("it leads", || cluster.ask(&["list"]).code == 0);
    etcd.members[0].signal(Signal::STOP);
    // Its last save then waits for etcd past the end of the lease.
    std::thread::sleep(Duration::from_millis(2_500));
    coordinator.signal(Signal::TERM);
    coordinator.finish().exited(0);
}

#[test]
#[ignore = "needs scripts/services"]
fn the_leader_addresses_of_a_standby_lead_to_whoever_leads() {
    let (mut cluster, etcd) = (Cluster::new("slow"), Etcd::start(1));
    let blobs = format!("--blobs=file://{}", cluster.sandbox.path("").parent().unwrap().join("blobs").display());
    // The addresses of coordinators 2 and 3 are free, so 0 and 1 take them.
    let mut coordinators = [0, 1].map(|number| {
        let (grpc, http) = (cluster.address(number + 2), cluster.http_address(number + 2));
        let flags = ["--etcd", &etcd.addresses[0], &blobs, "--leader-listen", &grpc, "--leader-http", &http];
        let coordinator = cluster.serve(number, cluster.coordinator_command(number, &flags));
        eventually("it knows the leader", || cluster.get(number, "/readyz", "").contains(" 200 "));
        coordinator
    });
    let leads = |cluster: &Cluster, port| cluster.get(port, "/metrics", "").contains("\nmorphgrid_leader 1\n");
    assert_eq!([0, 1, 2, 3].map(|port| leads(&cluster, port)), [true, false, true, true]);
    let mut describe = Command::new("grpcurl");
    describe.args(["-plaintext", &cluster.address(3), "morphgrid.v1.ClusterService/Describe"]);
    assert!(String::from_utf8_lossy(&describe.output().unwrap().stdout).contains("\"leading\": true"));

    cluster.flags = vec![format!("--coordinator={}", cluster.address(3))];
    let (_worker, submitted) = (cluster.worker("a"), cluster.start(&["submit", ".", "--wait", "--json"]));
    cluster.midway();
    coordinators[0].kill();
    eventually("the standby leads", || leads(&cluster, 1));
    assert!(leads(&cluster, 3));
    cluster.release();
    assert_eq!(essence(submitted.finish().json(1)), *UNDISTURBED);
}
