//! The `compiler` target and the `c.` relations, on a real compiler and on wrappers that make it go wrong.

use serde_json::{Value, json};

use crate::support::{Sandbox, file_of, findings};

const EMI: &str = "[relations.emi]\nuse = 'c.emi'\n";
const IDENTITIES: &str = "[relations.identities]\nuse = 'c.identities'\n";
const PROGRAM: &str = "#include <stdio.h>
static int unused(int a) { return a * 3; }
int main(int count, char **words) {
    int total = 0;
    for (int at = 0; at < 5; at++) total += at | 2;
    if (count > 1) puts(\"dead\");
    printf(\"%d\\n\", total + 100);
    return 0;
}
";

/// `before` is shell code that runs before each build, with the program as `$1`.
fn spoiled(before: &str, more: &str, program: &str) -> Sandbox {
    let target = "[target]\ncompiler = ['sh', 'cc.sh']\nreference = [['gcc']]\n";
    let campaign = format!("[sources]\nfiles = '*.c'\ncount = 3\n[budget]\nshrink_steps = 0\n{target}{more}");
    Sandbox::with(&[
        ("campaign.toml", &campaign),
        ("cc.sh", &format!("{before}\nexec cc -w \"$@\"\n")),
        ("a.c", program),
    ])
}

fn only_finding(result: &Value) -> &Value {
    assert_eq!(findings(result).len(), 1, "{:?}", findings(result));
    &result["findings"][0]
}

#[test]
fn variants_compile_and_behave_as_their_sources_do() {
    let sandbox = Sandbox::with(&[]);
    sandbox.copy_in("examples/compiler/.");
    let result = sandbox.run(0, &["--count=12"]);
    assert_eq!((&result["groups"]["held"], &result["unchanged"]), (&json!(24), &json!(0)), "{}", result["relations"]);
}

#[test]
fn awkward_c_keeps_its_meaning() {
    let program = r#"#include <assert.h>
#include <stdio.h>
#define SUM 1 + 2
#define DECLARE(name) int name = 4
#define leave break
typedef long word;
int main(void) {
    double negative = -0.0; int n = 5, *p = 0, copies = 0; unsigned char small = 200;
    DECLARE(four);
    switch (n % 2) { case 0: do { copies++; case 1: copies += 2; } while (--n > 0); }
    if (n) if (copies) n = 1; else n = 2;
    for (;;) { if (four) leave; copies = -1; }
    goto inside;
    while (n > 99) { copies = 0; inside: copies *= 3; }
    assert(p == 0);
    p = (int[]){1, 2};
    copies += p[1];
#if 0
    not compiled;
#else
    n += ({ int t = 2; t * 2; });
#endif
    printf("%g %d %d %d %d %d %ld\n", negative * 2, SUM * 2, n, copies, __LINE__, (int)sizeof(small) << 1, (word) - small);
}
"#;
    let result = spoiled("", &format!("{IDENTITIES}{EMI}"), program).run(0, &["--count=15"]);
    assert_eq!(result["groups"]["held"], 30, "{}", result["relations"]);
}

#[test]
fn csmith_gives_programs_with_no_flag_for_its_header() {
    let sources = "[sources]\nuse = 'c.csmith'\ncsmith = ['csmith', '--max-funcs', '2']\nvariants = 2\ncount = 6\n";
    let sandbox = Sandbox::with(&[("campaign.toml", &format!("target.compiler = ['cc']\n{sources}{IDENTITIES}"))]);
    assert!(sandbox.run(0, &[])["groups"]["held"].as_u64().unwrap() >= 4);
    sandbox
        .morphgrid(&["run", ".", "--set=sources.csmith=['no-csmith']"])
        .exited(2)
        .said(&["cannot find the program `no-csmith`"]);
}

#[test]
fn a_miscompilation_that_depends_on_dead_code_is_caught_and_the_pair_reduced() {
    let sandbox = spoiled("grep -q dead $1 || sed -i 's/+ 100/+ 101/' $1", EMI, PROGRAM);
    let result = sandbox.run(1, &["--set=budget.shrink_steps=150"]);
    let finding = only_finding(&result);
    let (wrong, right) = (file_of(finding, "c"), file_of(finding, "equivalent.c"));
    assert_eq!((&finding["class"], &finding["cause"]), (&json!("wrong-code"), &json!("wrong code from sh cc.sh")));
    assert!(!wrong.contains("dead") && right.contains("dead") && wrong.contains("101\\n"), "{wrong}{right}");
    assert!(!right.contains("unused") && !right.contains("for ("), "{right}");
    let id = finding["id"].as_str().unwrap();
    sandbox.morphgrid(&["replay", ".", id]).exited(1);
    sandbox.morphgrid(&["replay", ".", id, "--set=target.compiler=['cc']"]).exited(0);
}

#[test]
fn an_undefined_program_is_not_held_against_the_compiler() {
    let program = PROGRAM.replace("int total = 0;", "int total = 2147483647;");
    let result =
        spoiled("grep -q dead $1 || sed -i 's/+ 100/+ 101/' $1", EMI, &program).morphgrid(&["run", ".", "--json"]);
    assert!(result.code != 1 && result.stdout.contains("a sanitizer finds undefined behaviour"), "{}", result.stdout);
}

#[test]
fn an_order_of_evaluation_is_the_compilers_own_choice() {
    let program = "int x = 2;\nint next(void) { return ++x; }\nint main(void) { return x * next(); }\n";
    let result = spoiled("", IDENTITIES, program).morphgrid(&["run", ".", "--count=2"]);
    assert_ne!(result.said(&["does not find the two alike"]).code, 1);
}

#[test]
fn output_that_is_not_text_is_compared_byte_for_byte() {
    let program = PROGRAM.replace("\"%d", "\"%c");
    let sandbox = spoiled("grep -q dead $1 || sed -i 's/+ 200/+ 201/' $1", EMI, &program.replace("100", "200"));
    assert_eq!(only_finding(&sandbox.run(1, &["--count=1"]))["class"], "wrong-code");
}

#[test]
fn a_crash_and_a_hang_have_their_classes() {
    for (instead, class, found) in [
        (
            "echo 'program.c:3:1: internal compiler error: in fold, at fold.cc:77'; exit 1",
            "compiler-crash",
            "crash: sh cc.sh: internal compiler error: in fold, at fold.cc:77",
        ),
        ("kill -SEGV $$", "compiler-crash", "crash: sh cc.sh: SIGSEGV"),
        ("sleep 60", "compiler-hang", "timeout: sh cc.sh"),
    ] {
        let sandbox = spoiled(
            &format!("if grep -q morphgrid_ $1; then {instead}; fi"),
            &format!("timeout = '2s'\n{IDENTITIES}"),
            PROGRAM,
        );
        let result = sandbox.run(1, &["--count=1", "--set=budget.shrink_steps=40"]);
        let file = file_of(only_finding(&result), "c");
        assert_eq!((&result["findings"][0]["class"], findings(&result)), (&json!(class), vec![format!("{found} × 1")]));
        assert!(
            file.contains("morphgrid_") && (class == "compiler-hang" || file.len() < PROGRAM.len() + 200),
            "{file}"
        );
    }
}

#[test]
fn sets_of_flags_must_agree_unless_they_mean_different_things() {
    let sandbox =
        spoiled("[ $1 != -O2 ] || sed -i 's/+ 100/+ 101/' $2", &format!("flags = [['-O0'], ['-O2']]\n{EMI}"), PROGRAM);
    assert_eq!(findings(&sandbox.run(1, &["--count=1"])), ["violation: wrong code from sh cc.sh -O2 × 1"]);
    sandbox.write("a.c", &PROGRAM.replace("100", "N"));
    assert_eq!(sandbox.run(0, &["--set=target.flags=[['-DN=1'], ['-DN=2']]"])["groups"]["held"], 3);
}

#[test]
fn what_cannot_be_built_is_skipped_or_refused_with_the_cause() {
    let sandbox = spoiled("", EMI, "int main(void) { return missing; }\n#error Assertion: compiler error\n");
    sandbox.morphgrid(&["run", "."]).exited(2).said(&["the source does not compile: 'missing' undeclared"]);
    sandbox
        .morphgrid(&["run", ".", "--set=target.flags=[['-fnonsense']]"])
        .exited(2)
        .said(&["fails on an empty program", "-fnonsense"]);
}
