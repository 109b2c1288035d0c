//! Threads, OpenMP and MPI.

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, changed_line, findings, mutants};

fn example() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.copy_in("examples/parallel");
    sandbox
}

fn planted(sandbox: &Sandbox, program: &str, fault: &str, more: &[&str]) -> Ran {
    let (campaign, fault) = (format!("parallel/{program}.toml"), format!("target.env.FAULT='{fault}'"));
    sandbox.morphgrid(&[&["run", &campaign, "--json", "--set", &fault], more].concat())
}

fn classes(result: &Value) -> Vec<&str> {
    result["findings"].as_array().unwrap().iter().map(|found| found["class"].as_str().unwrap()).collect()
}

/// A campaign on the C or C++ `source`, whose output should be `ok` whatever its input.
fn program(name: &str, source: &str, more: &str) -> Sandbox {
    let compiler = if name.ends_with(".c") { "cc" } else { "c++" };
    let campaign = format!(
        "[target]\nbuild = ['{compiler}', '-pthread', '-o', 'p', '{name}']\ncommand = ['./p']\noutput = 'text'\n{more}\n\
         [sources]\ngenerate = '0'\ncount = 1\n[relations.ok]\nexpect = \"fx == 'ok'\"\n"
    );
    Sandbox::with(&[(name, source), ("campaign.toml", &campaign)])
}

#[test]
fn faults_of_threads_and_openmp_are_found_and_classed() {
    let (sandbox, few) = (example(), ["--count=20", "--set", "budget.shrink_steps=20"]);
    for program in ["threads", "openmp"] {
        let faults = [
            ("LOST_UPDATE", "interaction"),
            ("ORDER", "interaction"),
            ("DEADLOCK", "deadlock"),
            ("ARITHMETIC", "computation"),
        ];
        for (fault, class) in faults {
            let until_found = ["--count=400", "--set", "budget={findings=1, shrink_steps=10}"];
            assert_eq!(classes(&planted(&sandbox, program, fault, &until_found).json(1)), [class], "{program} {fault}");
        }
        let result = planted(&sandbox, program, "", &few).json(0);
        assert_eq!((&result["executions"]["run"], &result["warnings"]), (&json!(20 * 4 * 2), &json!([])));
    }
    assert_eq!(sandbox.processes(), [""; 0]);
}

#[test]
fn a_finding_keeps_its_schedule_and_replays_until_it_is_fixed() {
    let sandbox = example();
    let result = planted(&sandbox, "threads", "LOST_UPDATE", &["--count=40"]).json(1);
    let (id, schedule) = (result["findings"][0]["id"].as_str().unwrap(), &result["findings"][0]["schedule"]);
    assert!(schedule["seed"].is_u64() && schedule["replays"] == 10 && schedule["others"] == 24, "{schedule}");
    assert!(schedule["failed"].as_u64() < Some(24), "{schedule}");
    sandbox.morphgrid(&["replay", "parallel/threads.toml", id]).exited(1);
    sandbox.morphgrid(&["replay", "parallel/threads.toml", id, "--set", "target.env.FAULT=''"]).exited(0);
}

#[test]
fn ranks_have_their_own_outputs_and_a_wildcard_races() {
    let sandbox = example();
    let shown = sandbox.morphgrid(&["run", "parallel/mpi.toml", "--count=1", "--json"]).json(0);
    assert_eq!(shown["groups"]["held"], 2);
    let racing = [
        "sources={generate=\"{'workers': 3, 'numbers': [1, 2, 3]}\", count=1}",
        "relations={workers={followup='x'}, scale={when='False'}}",
        "schedule.repeat=16",
        "budget.shrink_steps=0",
        "target.cores=1",
    ];
    let racing = racing.map(|setting| ["--set", setting]).concat();
    assert_eq!(classes(&planted(&sandbox, "mpi", "WILDCARD", &racing).json(1)), ["interaction"]);
    assert_eq!(sandbox.processes(), [""; 0]);
}

const RANKS: &str = r#"
[target]
build = ["mpicc", "-o", "p", "p.c"]
command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "{x}", "./p"]
env = { OMPI_MCA_pml = "ob1", OMPI_MCA_btl = "self,vader", OMPI_MCA_plm = "isolated", OMPI_MCA_oob_tcp_if_include = "lo" }
ranks = true
[sources]
generate = "3"
count = 1
[relations.own]
local = true
expect = "fx == rank"
"#;
const SQUARES: &str = r#"#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (getenv("HANG") && rank == 1) MPI_Recv(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("%d\n", rank * rank);
    MPI_Finalize();
}"#;

#[test]
fn a_local_relation_names_its_rank_and_waiting_ranks_are_a_deadlock() {
    let sandbox = Sandbox::with(&[("p.c", SQUARES), ("campaign.toml", RANKS)]);
    let found = &sandbox.run(1, &[])["findings"][0];
    assert_eq!((&found["source_outputs"], &found["message"]), (&json!([[0, 1, 4]]), &json!("it fails on rank 2")));
    let uneven = sandbox.run(1, &["--set", "relations.own.followup='2'"]);
    assert_eq!(findings(&uneven), ["error: local × 1"]);
    let hanging = ["target.env.HANG=1", "target.timeout='4s'", "schedule.repeat=1"].map(|it| ["--set", it]).concat();
    let said = ["deadlocked", "rank 0 in MPI_Finalize, rank 1 in MPI_Recv"];
    sandbox.morphgrid(&[&["check", "."], &hanging[..]].concat()).said(&said);
    assert_eq!(sandbox.processes(), [""; 0]);
}

#[test]
fn waiting_for_a_clock_or_a_signal_is_no_deadlock() {
    let source = r#"#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
sem_t done;
void wake(int number) { sem_post(&done); }
int main(void) {
    sem_init(&done, 0, 0);
    sem_timedwait(&done, &(struct timespec){time(NULL) + 2, 0});
    signal(SIGALRM, wake), alarm(1);
    while (sem_wait(&done)) {}
    printf("ok");
}"#;
    program("p.c", source, "[schedule]\nperturb = true").run(0, &[]);
}

#[test]
fn a_missing_barrier_is_an_interaction_though_no_schedule_is_lucky() {
    let source = r#"#include <pthread.h>
#include <stdio.h>
volatile int own[2], seen[2];
void *work(void *at) { own[(long)at] = 1, seen[(long)at] = own[!at]; return NULL; }
int main(void) {
    pthread_t threads[2];
    for (long at = 0; at < 2; at++) pthread_create(&threads[at], NULL, work, (void *)at);
    for (int at = 0; at < 2; at++) pthread_join(threads[at], NULL);
    printf(seen[0] && seen[1] ? "ok" : "%d %d", seen[0], seen[1]);
}"#;
    assert_eq!(classes(&program("p.c", source, "[schedule]\nperturb = true\nrepeat = 8").run(1, &[])), ["interaction"]);
}

#[test]
fn the_thread_sanitizer_still_sees_every_wait() {
    let source = r#"#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
int is_ready;
void *work(void *nothing) {
    usleep(20000), pthread_mutex_lock(&mutex), is_ready = 1, pthread_cond_signal(&changed), pthread_mutex_unlock(&mutex);
    return nothing;
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL), pthread_mutex_lock(&mutex);
    while (!is_ready) pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex), pthread_join(thread, NULL), printf("ok");
}"#;
    let sanitized = "target.build=['cc', '-fsanitize=thread', '-o', 'p', 'p.c']";
    program("p.c", source, "[schedule]\nperturb = true\nrepeat = 8").run(0, &["--set", sanitized]);
}

const COUNTER: &str = r#"#include <condition_variable>
#include <cstdio>
#include <thread>
std::mutex mutex;
std::condition_variable changed;
int count;
void add() {
    mutex.lock();
    int seen = count;
    count = seen + 1;
    mutex.unlock();
    changed.notify_all();
}
int main() {
    std::thread first(add), second(add);
    first.join(), second.join();
    std::unique_lock<std::mutex> held(mutex);
    changed.wait_for(held, std::chrono::milliseconds(1));
    std::fputs(count == 2 ? "ok" : "lost", stdout);
}"#;

#[test]
fn a_split_section_is_a_mutant_that_perturbation_kills() {
    let more =
        "timeout = '1s'\n[schedule]\nperturb = true\nrepeat = 100\n[mutants]\nof = 'p.cpp'\nequivalence = 'none'";
    let result = program("p.cpp", COUNTER, more).run(0, &[]);
    let mut of_locks = mutants(&result).iter().filter(|mutant| mutant["operator"] == "lock");
    assert!(of_locks.clone().count() == 4 && of_locks.clone().all(|mutant| mutant["status"] != "invalid"));
    let split = of_locks.find(|mutant| mutant["diff"].as_str().unwrap().matches("+    mutex.").count() == 4).unwrap();
    assert_eq!(split["status"], "killed", "{}", changed_line(split));
}

#[test]
fn a_program_with_nothing_to_delay_is_warned_of() {
    let sandbox =
        program("p.c", "#include <stdio.h>\nint main(void) { printf(\"ok\"); }", "[schedule]\nperturb = true");
    sandbox.morphgrid(&["run", "."]).exited(0).said(&["no thread, OpenMP or MPI call that could be delayed"]);
}

#[test]
fn calls_that_reserve_every_core_never_overlap() {
    let campaign = "[target]\ncommand = ['sh', '-c', 'echo in >> $LOG; sleep 0.1; echo out >> $LOG; echo 0']\n\
                    cores = 'x + 2'\n[sources]\nfile = 'digits.json'\n[relations.zero]\nexpect = 'fx == 0'";
    let sandbox = Sandbox::with(&[("campaign.toml", campaign)]);
    sandbox.run(0, &["--jobs=2", "--no-cache"]);
    assert_eq!(sandbox.read("../log"), "in\nout\n".repeat(10));
    assert_eq!(findings(&sandbox.run(1, &["--set", "target.cores='x'"])), ["error: x × 1"]);
}

#[test]
fn keys_that_do_not_fit_are_refused() {
    let campaign = "[target]\npython = 'math:sqrt'\n[sources]\nfile = 'digits.json'\n[relations.r]\nexpect = 'fx >= 0'";
    let sandbox = Sandbox::with(&[("campaign.toml", campaign)]);
    assert_eq!(sandbox.run(0, &["--set", "schedule.repeat=3"])["executions"]["run"], 30);
    for (settings, said) in [
        (&["schedule.perturb=true"][..], "only a `command` target can be perturbed"),
        (&["schedule.repeat=2", "target.deterministic=true"], "one input may give different answers"),
        (&["schedule.repeat=0"], "a whole number from 1"),
        (&["relations.r.local=true"], "add `ranks = true`"),
        (&["target.ranks=true"], "applies only to a `command` target"),
        (&["target.cores=0"], "a whole number from 1"),
    ] {
        let settings = settings.iter().flat_map(|setting| ["--set", setting]);
        sandbox.morphgrid(&Vec::from_iter(["run", "."].into_iter().chain(settings))).exited(2).said(&[said]);
    }
}
