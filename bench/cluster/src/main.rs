//! Measures a cluster, and prints a table. `bench/run cluster` starts it, from the repository's root.

mod cluster;
mod swarm;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use morphgrid_testbed::eventually;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use cluster::Cluster;
use swarm::{Pretence, Swarm};

const EMPTY: &str = "bench/campaigns/empty";
/// Shards that each worker has at once, so that no core waits for a reply.
const IN_FLIGHT: usize = 16;

#[derive(Parser)]
struct Arguments {
    #[arg(long)]
    morphgrid: PathBuf,
    #[arg(long, default_value_t = 1)]
    rounds: usize,
    /// The simulated workers of `swarm`
    #[arg(long, default_value_t = 1_000)]
    workers: usize,
    /// The cores that each of those claims
    #[arg(long, default_value_t = 1)]
    cores: u32,
    /// The campaigns that they share
    #[arg(long, default_value_t = 1)]
    campaigns: usize,
    /// Which to measure [default: all]
    scenarios: Vec<Scenario>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scenario {
    Shards,
    SpeedUp,
    Swarm,
    Submit,
}

type Figures = Vec<(String, f64)>;

fn main() {
    let arguments = Arguments::parse();
    let most_files = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most_files, maximum: most_files })
        .expect("a soft limit can be raised");
    let scenarios = if arguments.scenarios.is_empty() { Scenario::value_variants() } else { &arguments.scenarios };
    println!("| Figure | Median | Range |\n|---|--:|--:|");
    for scenario in scenarios {
        let mut rows = BTreeMap::<(usize, String), Vec<f64>>::new();
        for _ in 0..arguments.rounds {
            let figures = match scenario {
                Scenario::Shards => shards(&arguments.morphgrid),
                Scenario::SpeedUp => speed_up(&arguments.morphgrid),
                Scenario::Swarm => swarm(&arguments),
                Scenario::Submit => submit(&arguments.morphgrid),
            };
            figures
                .into_iter()
                .enumerate()
                .for_each(|(at, (name, value))| rows.entry((at, name)).or_default().push(value));
        }
        for ((_, name), mut values) in rows {
            values.sort_by(f64::total_cmp);
            let shown = |value: f64| format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize);
            let [least, median, most] = [0, values.len() / 2, values.len() - 1].map(|at| shown(values[at]));
            println!("| {name} | {median} | {least} to {most} |");
        }
    }
}

/// With a shard time of zero, each shard is one group.
fn shards(binary: &Path) -> Figures {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let dask = Command::new("python").args(["bench/peers/dask_tasks.py", "10000"]).output().expect("Python starts");
    let dask: f64 =
        String::from_utf8_lossy(&dask.stdout).trim().parse().unwrap_or_else(|_| panic!("Dask failed: {dask:?}"));

    let cluster = Cluster::start(binary, &["--shard-time=0s"]);
    let rate = |count: u64| {
        let (result, seconds) = cluster.ask(&["submit", EMPTY, "--wait", &format!("--count={count}")]);
        assert_eq!(result["groups"]["held"], count);
        // The first few are larger, and one task prepares.
        (cluster.tasks_done() - 1) as f64 / seconds
    };
    let pretence = Pretence { count: 200_000, relations: 1, time_per_index: Duration::ZERO };
    let swarm = Swarm::start(&cluster.addresses, cores, IN_FLIGHT as u32, pretence);
    cluster.wait_for_workers(cores);
    let empty = rate(pretence.count);
    drop(swarm);
    cluster.wait_for_workers(0);
    let _workers = cluster.workers(cores, IN_FLIGHT);
    let real = rate(100_000);
    vec![
        ("Dask distributed: empty tasks a second".into(), dask),
        ("Empty shards a second, on simulated workers".into(), empty),
        ("… against Dask".into(), empty / dask),
        ("Shards of one empty Python call a second, on real workers".into(), real),
        ("… against Dask".into(), real / dask),
    ]
}

/// The ideal is that of a cluster which does nothing but the target's sleeping.
fn speed_up(binary: &Path) -> Figures {
    const WORKERS: usize = 64;
    const SECONDS_OF_A_CALL: f64 = 0.05;
    let cluster = Cluster::start(binary, &[]);
    let _workers = cluster.workers(WORKERS, 1);
    let (result, seconds) = cluster.ask(&["submit", "bench/campaigns/sleep", "--wait"]);
    let groups = result["groups"]["held"].as_f64().expect("a result has counts");
    assert_eq!(result["executions"]["reused"], 0);
    let ideal = groups * SECONDS_OF_A_CALL / WORKERS as f64;
    vec![(
        format!("{WORKERS} worker processes on a target that sleeps: per cent of the ideal speed-up"),
        100.0 * ideal / seconds,
    )]
}

fn swarm(&Arguments { ref morphgrid, workers, cores, campaigns, .. }: &Arguments) -> Figures {
    const WINDOW: Duration = Duration::from_secs(30);
    let mut cluster = Cluster::start(morphgrid, &[]);
    let pretence = Pretence { count: 1_000_000_000, relations: 3, time_per_index: Duration::from_millis(20) };
    let slots = workers as u64 * u64::from(cores);
    // Each group costs the swarm some work, so a larger cluster's groups are slower.
    let pretence = Pretence { time_per_index: pretence.time_per_index * slots.div_ceil(1_000) as u32, ..pretence };
    let _swarm = Swarm::start(&cluster.addresses, workers, cores, pretence);
    cluster.wait_for_workers(workers);
    (0..campaigns).for_each(|_| drop(cluster.ask(&["submit", EMPTY, "--count=1000000000"])));
    sleep(Duration::from_secs(10));

    let (shards_before, (cpu_before, _), began) = (cluster.tasks_done(), cluster.usage(), Instant::now());
    sleep(WINDOW);
    let ((cpu, megabytes), shards) = (cluster.usage(), cluster.tasks_done() - shards_before);
    let seconds = began.elapsed().as_secs_f64();

    let total = |cluster: &Cluster, field: &str| -> u64 {
        cluster.ask(&["list"]).0.as_array().into_iter().flatten().filter_map(|it| it.pointer(field)?.as_u64()).sum()
    };
    let before = total(&cluster, "/groups/held");
    cluster.coordinators[0].kill();
    let died = Instant::now();
    eventually("the successor has nearly every core at work", || {
        sleep(Duration::from_millis(100));
        total(&cluster, "/running") >= slots * 99 / 100 && total(&cluster, "/groups/held") > before
    });
    vec![
        (format!("{workers} simulated workers with {slots} cores: shards a second"), shards as f64 / seconds),
        ("… the leader's cores".into(), (cpu - cpu_before) / seconds),
        ("… the leader's peak MB".into(), megabytes),
        ("… seconds from its `kill -9` until 99% of the cores work again".into(), died.elapsed().as_secs_f64()),
    ]
}

fn submit(binary: &Path) -> Figures {
    let cluster = Cluster::start(binary, &[]);
    let (_, seconds) = cluster.ask(&["submit", "bench/campaigns/sine", "--count=1000000000"]);
    vec![("Seconds to submit a billion sources".into(), seconds)]
}
