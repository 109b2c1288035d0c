//! Mutants and coverage of C, C++ and Rust, and the shortcuts that must not change them.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, changed_line, mutants, repository};

const CASES: &str = "[sources]\nfile = 'few.json'\n";
const RELATIONS: &str = "[relations.step]\nfollowup = 'x + 1'\nexpect = 'fy == fx + 1'\n[relations.seven]\nwhen = 'x == 7'\nexpect = 'fx == 10'\n";
const C: &str = "build = ['cc', '-O1', '-o', 'subject', 'subject.c']\ncommand = ['./subject']";

/// A copy of one language's subject, with all of its files mutated.
fn subject(language: &str, target: &str) -> Sandbox {
    let (sandbox, mut names) = (Sandbox::with(&[("few.json", "[2, 7, 12]")]), Vec::new());
    for file in std::fs::read_dir(repository(&format!("cli/tests/campaigns/compiled/{language}"))).unwrap().flatten() {
        names.push(file.file_name().into_string().unwrap());
        sandbox.write(names.last().unwrap(), &std::fs::read_to_string(file.path()).unwrap());
    }
    let tables = format!("[target]\n{target}\ntimeout = '150ms'\n{CASES}{RELATIONS}");
    sandbox
        .write("campaign.toml", &format!("{tables}[mutants]\nof = {names:?}\nmatrix = true\nequivalence = 'none'\n"));
    sandbox
}

/// `f` in a file of its own, which alone is mutated.
fn function(source: &str, flags: &str) -> Sandbox {
    let main = "#include <stdio.h>\nint f(int);\nint main(void) { int x; return scanf(\"%d\", &x) != 1 || printf(\"%d\", f(x)) < 0; }\n";
    let target =
        format!("build = ['sh', '-c', 'echo >>$LOG; cc {flags} -o subject main.c f.c']\ncommand = ['./subject']");
    let campaign = format!("[target]\n{target}\n{CASES}{RELATIONS}[mutants]\nof = ['f.c']\n");
    Sandbox::with(&[("few.json", "[2, 7, 12]"), ("main.c", main), ("f.c", source), ("campaign.toml", &campaign)])
}

#[track_caller]
fn mutant<'r>(result: &'r Value, line: &str) -> &'r Value {
    mutants(result).iter().find(|mutant| changed_line(mutant).trim() == line).expect(line)
}

/// The plain run has each mutant as a patch, which gets a build of its own, every group, a process for each call, and
/// only the clock to stop it.
fn assert_the_shortcuts_change_no_kill(sandbox: &Sandbox, plainly: &[&str]) -> Value {
    let fast = sandbox.run(0, &[]);
    for (number, mutant) in mutants(&fast).iter().enumerate() {
        sandbox.write(&format!("plain/{number:03}.diff"), mutant["diff"].as_str().unwrap());
    }
    let plain = sandbox.run(0, &[&["--set", "mutants={of=[], patches='plain/*.diff'}"], plainly].concat());
    assert_eq!(mutants(&fast).len(), mutants(&plain).len());
    for (fast, plain) in mutants(&fast).iter().zip(mutants(&plain)) {
        assert_eq!([&fast["status"], &fast["kills"]], [&plain["status"], &plain["kills"]], "{}", fast["diff"]);
    }
    let apart = mutants(&fast).iter().filter(|mutant| !mutant["own_build"].is_null()).count();
    assert!((1..mutants(&fast).len() / 4).contains(&apart), "{apart} were built apart: {}", fast["warnings"]);
    let skips = |result| mutants(result).iter().any(|mutant| mutant["why"] == "never reached");
    assert!(skips(&fast) && !skips(&plain));
    assert!(["killed", "survived", "invalid"].iter().all(|status| fast["mutation"][status].as_u64() > Some(0)));
    fast
}

#[test]
fn in_c_the_shortcuts_change_no_kill() {
    let result = assert_the_shortcuts_change_no_kill(&subject("c", C), &["--set", "target.fork_server=false"]);
    assert_eq!(mutant(&result, "return x - 1;")["why"], "never reached");
    assert_eq!(mutant(&result, "static const int OFFSET = 4;")["own_build"], "it is in a constant expression");
    assert!(mutant(&result, "switch (end + digits) {")["why"].as_str().unwrap().contains("invalid operands"));
    let left_out = result["mutation"]["left_out"].as_array().unwrap();
    assert_eq!(json!(left_out.iter().map(|it| &it["lines"]).collect::<Vec<_>>()), json!([[4], [14, 17]]));
}

#[test]
fn in_a_c_server_that_remembers_the_shortcuts_change_no_kill() {
    let sandbox = subject("c", &C.replace("command = ['./subject']", "serve = ['./subject', 'json']"));
    // Its `main` is left alone, as a server that never reads is waited for at length.
    let source = sandbox.read("subject.c");
    let (f, main) = source.split_at(source.find("int main").unwrap());
    sandbox.write("subject.c", &format!("{f}#include \"main.c\"\n"));
    sandbox.write("main.c", main);
    let result = assert_the_shortcuts_change_no_kill(&sandbox, &[]);
    assert_eq!(mutant(&result, "if (!known) known = 3 + 2;")["kills"], json!({"step": 3, "seven": 1}));
}

#[test]
fn in_cpp_the_shortcuts_change_no_kill() {
    let sandbox = subject("cpp", "build = ['c++', '-o', 'subject', 'subject.cpp']\ncommand = ['./subject']");
    let result = assert_the_shortcuts_change_no_kill(&sandbox, &["--set", "target.fork_server=false"]);
    assert!(
        mutants(&result)
            .iter()
            .any(|it| it["file"] == "sums.hpp" && it["status"] == "killed" && it["own_build"].is_null())
    );
}

#[test]
fn in_rust_the_shortcuts_change_no_kill() {
    let sandbox = subject("rust", "build = ['rustc', '--edition=2021', 'subject.rs']\ncommand = ['./subject']");
    let lenient = "target={fork_server=false, build=['rustc', '--edition=2021', '--cap-lints=allow', 'subject.rs']}";
    assert_the_shortcuts_change_no_kill(&sandbox, &["--set", lenient]);
}

#[test]
fn a_cargo_package_has_coverage_equivalents_and_constants() {
    let source = "const OFFSET: i64 = 3;\npub fn f(x: i64) -> i64 {\n    if x > 100 {\n        return x;\n    }\n    x * 1 + OFFSET\n}\n";
    let main = "fn main() { print!(\"{}\", subject::f(std::io::read_to_string(std::io::stdin()).unwrap().trim().parse().unwrap())) }";
    let manifest =
        "[package]\nname = 'subject'\nedition = '2024'\n[profile.dev]\nopt-level = 1\ndebug = false\n[workspace]\n";
    let target = "build = ['cargo', 'build', '--offline']\ncommand = ['target/debug/subject']";
    let campaign =
        format!("[target]\n{target}\n{CASES}{RELATIONS}[mutants]\nof = 'src/lib.rs'\n[coverage]\nof = 'src/lib.rs'\n");
    let files = [("Cargo.toml", manifest), ("src/lib.rs", source), ("src/main.rs", main), ("campaign.toml", &campaign)];
    let sandbox = Sandbox::with(&[&files[..], &[("few.json", "[2, 7, 12]")]].concat());
    let result = sandbox.run(0, &[]);
    let status = |line| &mutant(&result, line)["status"];
    assert_eq!(
        [status("x / 1 + OFFSET"), status("const OFFSET: i64 = 4;"), status("if x > 101 {")],
        ["equivalent", "killed", "survived"]
    );
    let file = &result["coverage"]["files"][0];
    assert_eq!([&file["missing_lines"], &file["missing_branches"]], [&json!([4]), &json!([[3, 0]])]);
    assert!(sandbox.read("src/lib.rs") == source && !sandbox.path("target").exists());
}

#[test]
fn mutants_share_a_build_and_only_quiet_survivors_are_compared() {
    let source = "int f(int x) {\n    if (x > 100) return x * 1;\n#if 0\n    x++;\n#endif\n    return x * 1 + 3;\n}\n";
    let sandbox = function(source, "-O2 -Wall -Werror");
    let result = sandbox.run(0, &[]);
    let status = |result, line| mutant(result, line)["status"].clone();
    let lines = ["return x / 1 + 3;", "x--;", "if (x > 100) return x / 1;", "if (x > 101) return x * 1;"];
    assert_eq!(lines.map(|line| status(&result, line)), ["equivalent", "equivalent", "survived", "survived"]);
    assert_eq!(
        mutant(&result, "if (x > 99) return x * 1;")["duplicate_of"],
        mutant(&result, "if (x >= 100) return x * 1;")["id"]
    );
    assert!(sandbox.read("../log").lines().count() < mutants(&result).len() * 2 / 3);

    let [all, apart] =
        ["equivalence='all'", "schemata=false"].map(|key| sandbox.run(0, &["--set", &format!("mutants.{key}")]));
    assert_eq!((status(&all, lines[2]), &all["digest"]), (json!("equivalent"), &apart["digest"]));
}

#[test]
fn mutants_that_compile_alike_run_once() {
    let sandbox = function("int f(int x) {\n    return x + 3;\n}\n", "-O2");
    let calls = |bodies: &[&str]| {
        for (number, body) in bodies.iter().enumerate() {
            sandbox.write(&format!("alike/{number}/f.c"), &format!("int f(int x) {{ return {body}; }}"));
        }
        sandbox.run(0, &["--no-cache", "--jobs=1", "--set", "mutants={of=[], overlays='alike/*'}"])
    };
    let (one, three) = (calls(&["x * 2"]), calls(&["x * 2", "x + x", "x << 1"]));
    assert_eq!((&three["executions"], &three["mutation"]["killed"]), (&one["executions"], &json!(3)));
    assert_eq!(
        json!(mutants(&three).iter().map(|it| &it["duplicate_of"]).collect::<Vec<_>>()),
        json!([null, "0", "0"])
    );
}

#[test]
fn steps_stop_an_endless_loop_and_spare_a_long_one() {
    let source =
        "int f(int x) {\n    volatile long turns = 0;\n    while (turns < 6000000) turns++;\n    return x + 3;\n}\n";
    let result = function(source, "-O1")
        .run(0, &["--set", "target.timeout='1h'", "--set", "mutants={quick=true, equivalence='none'}"]);
    let status = |line| &mutant(&result, line)["status"];
    assert_eq!(
        [status("while (turns < 6000000) ;"), status("while (turns < 6000001) turns++;")],
        ["killed", "survived"]
    );
    assert_eq!(result["executions"]["at_limit"], 0);
}

#[test]
fn memory_that_was_never_set_reads_as_zero_at_a_fixed_address() {
    let source = "#include <stdlib.h>\nint f(int x) {\n    long *used = malloc(64);\n    used[5] = (long)used;\n    free(used);\n    \
                  volatile long *heap = malloc(64), stack;\n    stack = 0;\n    heap[5] = 0;\n    return x + 3 + (stack || heap[5]);\n}\n";
    let sandbox = function(source, "-O0");
    let result = sandbox.run(0, &["--set", "mutants.equivalence='none'"]);
    let unset = mutants(&result)
        .iter()
        .filter(|it| it["operator"] == "deletion" && [7, 8].map(Value::from).contains(&it["line"]));
    assert_eq!(unset.map(|it| &it["why"]).collect::<Vec<_>>(), ["reached with the same outputs"; 2]);

    sandbox.write("stray/address/f.c", "int f(int x) { return (long)&x >> 8; }");
    let stray = ["--no-cache", "--set", "mutants={of=[], overlays='stray/*'}", "--set", "target.fork_server=false"];
    let result = sandbox.run(0, &stray);
    let is_refused = result["warnings"].to_string().contains("address randomisation");
    // With random addresses no two calls would agree, and a flaky answer kills nothing.
    assert_eq!(result["mutation"]["killed"], if is_refused { 0 } else { 1 });
}

#[test]
fn c_coverage_is_what_gcov_counts() {
    for target in [C.to_owned(), C.replace("command = ['./subject']", "serve = ['./subject', 'json']")] {
        let sandbox = subject("c", &target);
        sandbox.write("alone.toml", &format!("[target]\n{target}\n{CASES}[coverage]\nof = 'subject.c'\n"));
        let coverage = &sandbox.morphgrid(&["run", "alone.toml", "--json", "--jobs=1"]).json(0)["coverage"];
        let calls =
            if target == C { "for x in 2 7 12; do echo $x | ./subject; done" } else { "echo 2 7 12 | ./subject json" };
        let script = format!("cc --coverage -o subject subject.c && {calls} && gcov -b subject.c");
        let said = Ran::of(
            Command::new("sh")
                .args(["-c", &script])
                .current_dir(sandbox.path(""))
                .stdout(std::process::Stdio::piped())
                .stderr(std::process::Stdio::piped()),
        );
        let figure = |part: &Value| {
            format!(
                "{:.2}% of {}",
                100.0 * part["covered"].as_f64().unwrap() / part["total"].as_f64().unwrap(),
                part["total"]
            )
        };
        said.exited(0).said(&[
            &format!("Lines executed:{}", figure(&coverage["lines"])),
            &format!("Taken at least once:{}", figure(&coverage["branches"])),
        ]);
        assert_eq!(coverage["files"][0]["missing_lines"], json!([17, 18]));
    }
}

#[test]
fn a_c_library_behind_a_python_target_is_switched_and_covered() {
    let sandbox = function("int f(int x) {\n    if (x > 100)\n        return 0;\n    return x + 3;\n}\n", "");
    sandbox.write("m.py", "import ctypes\nf = ctypes.CDLL('./f.so').f\n");
    let target = "python = 'm:f'\nbuild = ['cc', '-shared', '-fPIC', '-o', 'f.so', 'f.c']";
    sandbox.write(
        "campaign.toml",
        &format!("[target]\n{target}\n{CASES}{RELATIONS}[mutants]\nof = 'f.c'\n[coverage]\nof = 'f.c'\n"),
    );
    let result = sandbox.run(0, &[]);
    assert_eq!(
        [&mutant(&result, "return x - 3;")["killed_by"], &mutant(&result, "return 1;")["why"]],
        [&json!(["seven"]), &json!("never reached")]
    );
    assert_eq!(result["coverage"]["files"][0]["missing_lines"], json!([3]));
}

#[test]
fn what_cannot_be_woven_costs_only_its_own_mutants() {
    // The first macro needs its argument to be a constant, and the second hides a function's head.
    let source = "#define SIZE(n) sizeof(struct { int bits : n; })\n#define BEGIN(name) int name(int x) {\n\
                  int size(void) {\n    return SIZE(2 + 2);\n}\nint f(int x) {\n    return x + 3 + size() - size();\n}\nBEGIN(g) return x + 1; }\n";
    let result = function(source, "").run(0, &[]);
    let switched = mutants(&result).iter().filter(|mutant| mutant["line"] == 7);
    assert!(switched.clone().count() > 4 && switched.clone().all(|mutant| mutant["own_build"].is_null()));
    assert_eq!(mutant(&result, "return x - 3 + size() - size();")["status"], "killed");
    assert_eq!(result["warnings"], json!([]));
}

#[test]
fn code_that_the_build_runs_or_that_probes_would_change_is_built_apart() {
    let sandbox = function("int f(int x) {\n    x += __COUNTER__ + 1;\n    return x + __COUNTER__ + 1;\n}\n", "");
    let result = sandbox.run(0, &[]);
    assert!(result["warnings"][0].as_str().unwrap().ends_with("the target gives other outputs with probes woven in"));
    assert_eq!(mutant(&result, "return x + __COUNTER__ + 2;")["status"], "killed");

    let sandbox = function("int three(void) {\n    return 3;\n}\nint f(int x) {\n    return x + OFFSET;\n}\n", "");
    sandbox.write("table.c", "int three(void);\nint main(void) { return three(); }");
    let build = "cc -DOFFSET=0 -o table table.c f.c && ./table; cc -DOFFSET=$? -o subject main.c f.c";
    let result = sandbox.run(0, &["--set", &format!("target.build=['sh', '-c', '{build}']")]);
    let generator = mutant(&result, "return 4;");
    assert_eq!([&generator["own_build"], &generator["status"]], ["the build itself runs it", "killed"]);
}

#[test]
fn line_numbers_and_names_of_the_c_library_survive_weaving() {
    let source = "static int open, close;\nint f(int x) {\n    x += open + close;\n    return x + __LINE__ - 1;\n}\n";
    let result = function(source, "").run(0, &["--set", "mutants.equivalence='none'"]);
    assert_eq!(
        [&result["warnings"], &mutant(&result, "return x + __LINE__ - 2;")["own_build"]],
        [&json!([]), &Value::Null]
    );
}

#[test]
fn a_header_of_constants_is_rebuilt_even_if_old_objects_have_travelled() {
    let sandbox = function("#include \"k.h\"\nint f(int x) { return x + K; }\n", "");
    sandbox.write("k.h", "enum { K = 3 };\n");
    sandbox.write("Makefile", "subject: main.o f.o\n\tcc -o subject main.o f.o\n");
    assert!(Command::new("make").arg("--silent").current_dir(sandbox.path("")).status().unwrap().success());
    let result = sandbox.run(0, &["--set", "target.build=['make']", "--set", "mutants.of='k.h'"]);
    assert_eq!([&result["mutation"]["total"], &result["mutation"]["killed"]], [2, 2]);
}

#[test]
fn mistakes_in_setting_it_up_are_named() {
    let sandbox = function("int f(int x) { return x + 3 }\n", "");
    sandbox.morphgrid(&["run", "."]).exited(2).said(&["the build failed", "f.c:1:28: error: expected"]);
    sandbox.write("f.c", "int f(int x) { return x + 3; }\n");
    sandbox.write("unused.c", "int g(int x) { return x + 1; }\n");
    sandbox.write("notes.txt", "");
    let refusal =
        |setting: &str, words: &str| _ = sandbox.morphgrid(&["run", ".", "--set", setting]).exited(2).said(&[words]);
    refusal("mutants.of='unused.c'", "the build makes the same program whatever these files hold");
    refusal("mutants.of='*'", "only in Python, C, C++ and Rust files");
    sandbox.write("campaign.toml", &format!("[target]\ncommand = ['cat']\n{CASES}{RELATIONS}"));
    refusal("mutants.of='f.c'", "f.c has to be compiled, and [target] has no `build`");
}

#[test]
fn a_forked_command_is_loaded_once_and_sees_what_a_started_one_does() {
    let library = "#include <stdio.h>\n#include <stdlib.h>\n__attribute__((constructor)) static void note(void) {\n\
                   FILE *log = fopen(getenv(\"LOG\"), \"a\"); fputs(\"loaded\\n\", log); fclose(log); }";
    let main = "#include <stdio.h>\n#include <stdlib.h>\nstatic int calls;\nint main(int count, char **words) {\n\
                int x = atoi(words[1]); if (x == 3) abort(); if (x == 4) { fputs(\"four\", stderr); return 9; }\n\
                printf(\"[%d, %s, %d, %d, %d]\", x, getenv(\"N\"), count, calls++, getchar()); }";
    let build = "cc -shared -fPIC -o libnote.so note.c && cc -o subject main.c -Wl,--no-as-needed ./libnote.so";
    let target =
        format!("build = ['sh', '-c', '{build}']\ncommand = ['./subject', '{{x.n}}']\nenv = {{ N = '{{x.n}}' }}");
    let relation = "[relations.r]\nexpect = 'fx == [x[\"n\"], x[\"n\"], 2, 0, 123]'";
    let campaign =
        format!("[target]\n{target}\n[sources]\ngenerate = '{{\"n\": randint(0, 9)}}'\ncount = 60\n{relation}");
    let sandbox = Sandbox::with(&[("note.c", library), ("main.c", main), ("campaign.toml", &campaign)]);
    let forked = sandbox.run(1, &["--jobs=1", "--no-cache"]);
    assert_eq!(sandbox.read("../log"), "loaded\n");
    let started = sandbox.run(1, &["--no-cache", "--set", "target.fork_server=false"]);
    assert_eq!((&forked["findings"], forked["findings"].as_array().unwrap().len()), (&started["findings"], 2));
    assert!(sandbox.read("../log").lines().count() > 60 && sandbox.processes().is_empty());
}
