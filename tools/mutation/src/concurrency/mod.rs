//! The mutation operators for threads, OpenMP and MPI in C and C++. They know calls by their names.

mod locks;
mod messages;
mod openmp;

use std::borrow::Cow;
use std::ops::Range;

use tree_sitter::Node;

use crate::language::Home;
use crate::syntax::{Reader, children};

const LOCK: &str = "lock";
const WAIT: &str = "wait";

const CONDITION_WAITS: [&str; 4] = ["pthread_cond_wait", "pthread_cond_timedwait", "cnd_wait", "wait"];
const OTHER_WAITS: [&str; 9] = [
    "pthread_barrier_wait",
    "pthread_join",
    "thrd_join",
    "sem_wait",
    "arrive_and_wait",
    "MPI_Barrier",
    "MPI_Wait",
    "MPI_Waitall",
    "MPI_Win_fence",
];

/// Proposes what can be changed about `node` itself.
pub(crate) fn look<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    match node.kind() {
        _ if node.has_error() => {}
        "expression_statement" => locks::section(file, node),
        "declaration" => locks::guard(file, node),
        "preproc_call" => openmp::directive(file, node),
        "call_expression" => messages::call(file, node),
        "while_statement" => waiting_loop(file, node),
        _ => {}
    }
}

/// The operator that deleting a statement falls under.
pub(crate) fn deletion(file: &Reader<'_>, statement: Node<'_>) -> &'static str {
    let waits = |call: Call<'_>| CONDITION_WAITS.iter().chain(&OTHER_WAITS).any(|name| *name == call.name);
    if Call::of(file, statement).is_some_and(waits) { WAIT } else { "deletion" }
}

/// Deleting only the call in `while (!ready) wait(…);` would leave a loop that spins.
fn waiting_loop<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    let body = node.child_by_field_name("body").into_iter();
    let body =
        Vec::from_iter(body.flat_map(|it| if it.kind() == "compound_statement" { children(it) } else { vec![it] }));
    if matches!(body[..], [only] if Call::of(file, only).is_some_and(|call| CONDITION_WAITS.contains(&&*call.name))) {
        propose_apart(file, (WAIT, "remove"), node, node.byte_range(), ";");
    }
}

/// A statement that is one call.
struct Call<'t> {
    /// Of the function or the method.
    name: Cow<'t, str>,
    /// A method's object, or else the first argument, without spaces.
    subject: String,
}

impl<'t> Call<'t> {
    fn of(file: &Reader<'t>, statement: Node<'_>) -> Option<Self> {
        let call = statement.named_child(0).filter(|_| statement.kind() == "expression_statement")?;
        let function = call.child_by_field_name("function")?;
        let (name, subject) = match function.child_by_field_name("field") {
            Some(method) => (method, function.child_by_field_name("argument")),
            None => (function, call.child_by_field_name("arguments")?.named_child(0)),
        };
        let subject = subject.map(|it| file.text(it).replace(char::is_whitespace, "")).unwrap_or_default();
        Some(Self { name: file.text(name), subject })
    }
}

fn propose_apart(
    file: &mut Reader<'_>,
    (operator, action): (&'static str, &str),
    node: Node<'_>,
    bytes: Range<usize>,
    replacement: &str,
) {
    let apart = Home::Apart("no switch can stand in for a change of locking or of a directive");
    let outer = std::mem::replace(&mut file.setting.home, apart);
    file.propose(operator, node, bytes, action, replacement);
    file.setting.home = outer;
}

/// A line of the preprocessor's belongs with its neighbours.
fn are_movable(statements: &[Node<'_>]) -> bool {
    statements.iter().all(|statement| !statement.kind().starts_with("preproc") && !statement.has_error())
}

fn between(file: &Reader<'_>, bytes: Range<usize>) -> String {
    String::from_utf8_lossy(&file.source[bytes]).into_owned()
}

#[cfg(test)]
mod tests {
    /// The bodies that `operator` makes of a function's `body`, with single spaces.
    fn by(operator: &str, extension: &str, body: &str) -> Vec<String> {
        let source = format!("void f() {{\n{body}\n}}");
        let proposals = crate::c::read(extension, source.as_bytes()).proposals.into_iter();
        let mutated = proposals.filter(|it| it.operator == operator).map(|it| {
            let whole =
                [&source[11..it.bytes.start], &it.replacement, &source[it.bytes.end..source.len() - 1]].concat();
            Vec::from_iter(whole.split_whitespace()).join(" ")
        });
        mutated.collect()
    }

    #[test]
    fn a_section_loses_its_lock_or_its_ends_or_is_split() {
        assert_eq!(
            by("lock", "c", "mtx_lock(&m); a(); b(); mtx_unlock( &m ); mtx_unlock(&n);"),
            [
                "; a(); b(); ; mtx_unlock(&n);",
                "a(); mtx_lock(&m); b(); mtx_unlock( &m ); mtx_unlock(&n);",
                "mtx_lock(&m); a(); mtx_unlock( &m ); b(); mtx_unlock(&n);",
                "mtx_lock(&m); a(); mtx_unlock( &m ); mtx_lock(&m); b(); mtx_unlock( &m ); mtx_unlock(&n);",
            ]
        );
    }

    #[test]
    fn an_early_exit_loses_its_unlock_too() {
        let all = by("lock", "cpp", "m.lock(); if (a) { m.unlock(); return; } b(); m.unlock();");
        assert_eq!(all[0], "; if (a) { ; return; } b(); ;");
        assert!(all[1..].iter().all(|text| text.starts_with("m.lock(); if")), "{all:?}");
        assert_eq!(by("lock", "cpp", "std::lock_guard<std::mutex> held(m); a();"), ["; a();"]);
        assert_eq!(by("lock", "cpp", "std::unique_lock held(m); c.wait(held);"), [""; 0]);
    }

    #[test]
    fn waits_go_with_and_without_their_loops() {
        assert_eq!(
            by("wait", "c", "while (!a) cnd_wait(&c, &m); MPI_Barrier(w); b();"),
            ["; MPI_Barrier(w); b();", "while (!a) ; MPI_Barrier(w); b();", "while (!a) cnd_wait(&c, &m); ; b();",]
        );
        assert_eq!(
            by("wait", "c", "#pragma omp barrier\n#pragma omp single // once\na();"),
            ["#pragma omp single // once a();", "#pragma omp barrier #pragma omp single nowait // once a();",]
        );
        assert_eq!(
            by("wait", "c", "#pragma omp parallel for\nfor (;;) a();\n#pragma omp for nowait\nfor (;;);"),
            [""; 0]
        );
    }

    #[test]
    fn directives_lose_their_clauses_and_their_exclusion() {
        assert_eq!(
            by("sharing", "c", "#pragma omp parallel firstprivate(a) \\\n reduction (+: s[f(n)])\nb();"),
            ["#pragma omp parallel \\ reduction (+: s[f(n)]) b();", "#pragma omp parallel firstprivate(a) \\ b();",]
        );
        assert_eq!(
            by("lock", "c", "#pragma omp critical\n{ a(); b(); }"),
            ["{ a(); b(); }", "{ a(); #pragma omp critical { b(); } }", "{ #pragma omp critical { a(); } b(); }",]
        );
    }

    #[test]
    fn messages_change_their_source_tag_and_operation() {
        assert_eq!(
            by("message", "c", "MPI_Recv(b, 1, t, r, TAG, w, s);"),
            ["MPI_Recv(b, 1, t, MPI_ANY_SOURCE, TAG, w, s);", "MPI_Recv(b, 1, t, r, MPI_ANY_TAG, w, s);",]
        );
        assert_eq!(
            by("message", "c", "MPI_Send(b, 1, t, r, TAG, w); MPI_Allreduce(a, b, 1, t, MPI_SUM, w);"),
            [
                "MPI_Send(b, 1, t, r, (TAG) + 1, w); MPI_Allreduce(a, b, 1, t, MPI_SUM, w);",
                "MPI_Send(b, 1, t, r, TAG, w); MPI_Allreduce(a, b, 1, t, MPI_MAX, w);",
            ]
        );
    }
}
