//! Removes, shrinks and splits the section between a lock and its unlock.

use tree_sitter::Node;

use super::{Call, LOCK, are_movable, between, propose_apart};
use crate::syntax::{Reader, descendants};

const PAIRS: [(&str, &str); 9] = [
    ("pthread_mutex_lock", "pthread_mutex_unlock"),
    ("pthread_spin_lock", "pthread_spin_unlock"),
    ("pthread_rwlock_rdlock", "pthread_rwlock_unlock"),
    ("pthread_rwlock_wrlock", "pthread_rwlock_unlock"),
    ("mtx_lock", "mtx_unlock"),
    ("omp_set_lock", "omp_unset_lock"),
    ("omp_set_nest_lock", "omp_unset_nest_lock"),
    ("lock", "unlock"),
    ("lock_shared", "unlock_shared"),
];
const GUARDS: [&str; 4] = ["lock_guard", "scoped_lock", "unique_lock", "shared_lock"];
const JUMPS: [&str; 4] = ["return_statement", "break_statement", "continue_statement", "goto_statement"];

/// For a statement that takes a lock, which a later one of its block lets go.
pub(super) fn section<'t>(file: &mut Reader<'t>, lock: Node<'t>) {
    let Some(taking) = Call::of(file, lock) else { return };
    let Some((_, release)) = PAIRS.iter().find(|(name, _)| *name == taking.name) else { return };
    let lets_go = |node| Call::of(file, node).is_some_and(|it| it.name == *release && it.subject == taking.subject);
    let later = std::iter::successors(lock.next_named_sibling(), Node::next_named_sibling).filter(|it| !it.is_extra());
    let Some(unlock) = later.clone().find(|&it| lets_go(it)) else { return };
    let inside = Vec::from_iter(later.take_while(|&it| it != unlock));
    let whole = lock.start_byte()..unlock.end_byte();
    let (locking, unlocking) = (file.text(lock), file.text(unlock));

    let nested = inside.iter().flat_map(|&statement| descendants(statement, |_| true)).filter(|&it| lets_go(it));
    let (mut unlocked, mut from) = (String::new(), whole.start);
    for call in [lock].into_iter().chain(nested).chain([unlock]) {
        unlocked += &(between(file, from..call.start_byte()) + ";");
        from = call.end_byte();
    }
    let mut changes = vec![("remove".to_owned(), unlocked)];
    if let ([first, .., last], true) = (&inside[..], are_movable(&inside)) {
        let (first, last) = (*first, *last);
        // Outside the section, such a statement would let go of a lock that it does not hold, or leave one held.
        let can_leave = |node| descendants(node, |_| true).all(|it| !lets_go(it) && !JUMPS.contains(&it.kind()));
        let (start, end) = (first.start_byte(), last.end_byte());
        let indent = between(file, lock.end_byte()..start).rsplit('\n').next().map_or(0, str::len);
        let line = |parts: &[&str]| parts.join(&format!("\n{:indent$}", ""));
        let part = |from: usize, to: usize| between(file, from..to);
        if can_leave(first) {
            let rest = part(inside[1].start_byte(), whole.end);
            changes.push(("begin late".into(), line(&[&file.text(first), &locking, &rest])));
        }
        if can_leave(last) {
            let rest = part(whole.start, inside[inside.len() - 2].end_byte());
            changes.push(("end early".into(), line(&[&rest, &unlocking, &file.text(last)])));
        }
        changes.extend(inside.windows(2).enumerate().map(|(at, pair)| {
            let (before, after) = (part(whole.start, pair[0].end_byte()), part(pair[1].start_byte(), end));
            (format!("split {at}"), line(&[&before, &unlocking, &locking, &after, &unlocking]))
        }));
    }
    for (action, replacement) in changes {
        propose_apart(file, (LOCK, &action), lock, whole.clone(), &replacement);
    }
}

/// For a declaration such as `std::lock_guard held(mutex);`.
pub(super) fn guard<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    let Some(kind) = node.child_by_field_name("type").map(|kind| file.text(kind)) else { return };
    let name = kind.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
    if !GUARDS.contains(&name.trim()) || !file.is_in(&["compound_statement"]) {
        return;
    }
    let names = |node| descendants(node, |_| true).filter(|it| it.kind() == "identifier").map(|it| file.text(it));
    let own = node.child_by_field_name("declarator").and_then(|declarator| names(declarator).next());
    let later = std::iter::successors(node.next_named_sibling(), Node::next_named_sibling);
    // Without one that is used again, as by a wait, the program would not build.
    if later.flat_map(names).all(|name| Some(name) != own) {
        propose_apart(file, (LOCK, "remove"), node, node.byte_range(), ";");
    }
}
