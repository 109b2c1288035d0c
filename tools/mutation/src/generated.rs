//! Mutants generated from source files, and their ids.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use morphgrid_engine::campaign::{Equivalence, MutantsSpec};
use morphgrid_engine::files::{CHANGED_LINES, Files};
use morphgrid_engine::host::Halt;
use morphgrid_engine::message;
use morphgrid_engine::mutant::{Change, Edit, LeftOut, Listing, Mutant};
use morphgrid_engine::problem::Placed;

use crate::language::{self, Language, Proposal, Reading, UNPARSED};
use crate::{diff, spot};

/// Sorted by file, then by position.
pub(crate) fn list(spec: &MutantsSpec, files: &dyn Files, listing: &mut Listing) -> Result<(), Halt> {
    let changed = spec.since.as_ref().map(|since| changed_lines(since, files)).transpose()?;
    for path in Language::find(&spec.of, files.upload(), "mutants can be generated")? {
        let is_wanted = |first: u32, last: u32| {
            let Some(changed) = &changed else { return true };
            changed.get(&path).into_iter().flatten().any(|lines| lines.start <= last && first < lines.end)
        };
        if !is_wanted(0, u32::MAX) {
            continue;
        }
        let (name, source) = (files.upload().as_written(&path), files.read(&path)?);
        let Reading { proposals, mut left_out, .. } = language::read(&path, &source);
        // Ids are given first, so that they are the same with and without `since`.
        let mut mutants = of_file(&path, &name, &source, proposals);
        mutants.retain(|mutant| is_wanted(mutant.spot.start.0, mutant.spot.end.0));
        mutants.iter_mut().for_each(|mutant| mutant.may_be_compiled_out |= spec.equivalence == Equivalence::All);
        listing.mutants.extend(mutants);

        left_out.retain(|&(reason, line)| reason == UNPARSED || is_wanted(line, line));
        left_out.sort_unstable();
        listing.left_out.extend(left_out.chunk_by(|a, b| a.0 == b.0).map(|places| {
            let mut lines: Vec<_> = places.iter().map(|&(_, line)| line).collect();
            lines.dedup();
            LeftOut { file: name.clone(), reason: places[0].0.into(), count: places.len() as u64, lines }
        }));
    }
    Ok(())
}

fn changed_lines(since: &Placed<String>, files: &dyn Files) -> Result<BTreeMap<String, Vec<Range<u32>>>, Halt> {
    let unknown = || {
        let problem = since.place.problem("the upload does not say which lines have changed");
        Halt::from(problem.help("submit it with `morphgrid submit`, which asks git"))
    };
    if !files.upload().contains(CHANGED_LINES) {
        return Err(unknown());
    }
    message::decode(&files.read(CHANGED_LINES)?).map_err(|_| unknown())
}

fn of_file(path: &str, name: &str, source: &[u8], mut proposals: Vec<Proposal>) -> Vec<Mutant> {
    proposals.sort_by_key(|proposal| proposal.bytes.start);
    let mut repeats = HashMap::new();
    let mutants = proposals.into_iter().map(|proposal| {
        let Proposal { operator, scope, identity, line, bytes, replacement, setting } = proposal;
        // No line or column goes into the id, so only an edit of this very statement changes it.
        let id = format!("{name}:{scope}:{operator}-{}", &identity.to_hex()[..6]);
        let repeat = repeats.entry(id.clone()).and_modify(|seen| *seen += 1).or_insert(1u32);
        let id = if *repeat == 1 { id } else { format!("{id}-{repeat}") };
        let edit = Edit { path: path.to_owned(), line, start: bytes.start, end: bytes.end, replacement };
        let (diff, spot) = (diff::of_edit(name, source, &edit), spot::of_edit(source, &edit));
        let mutant = Mutant::new(id, operator, Change::Edit(edit), diff, spot);
        Mutant { may_be_compiled_out: setting.is_conditional, ..mutant }
    });
    mutants.collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn mutants(source: &str) -> Vec<(Mutant, String)> {
        let mutated = |mutant: Mutant| {
            let Change::Edit(edit) = &mutant.change else { panic!("a generated mutant is an edit") };
            let text = String::from_utf8(edit.apply(source.as_bytes())).unwrap();
            (mutant, text)
        };
        of_file("m.py", "m.py", source.as_bytes(), language::read("m.py", source.as_bytes()).proposals)
            .into_iter()
            .map(mutated)
            .collect()
    }

    fn by(operator: &str, source: &str) -> Vec<String> {
        mutants(source).into_iter().filter(|(mutant, _)| mutant.operator == operator).map(|(_, text)| text).collect()
    }

    #[test]
    fn each_operator_makes_its_changes() {
        assert_eq!(
            by("arithmetic", "a += b * -c"),
            ["a -= b * -c", "a = b * -c", "a += b / -c", "a += b + -c", "a += b * c"]
        );
        assert_eq!(by("relational", "a < b not in c"), ["a <= b not in c", "a >= b not in c", "a < b in c"]);
        assert_eq!(
            by("logical", "if not a or b: pass"),
            ["if not (not a or b): pass", "if a or b: pass", "if not a and b: pass"]
        );
        assert_eq!(
            by("constant", "f(0, 2.5, True, 'a')"),
            [
                "f(1, 2.5, True, 'a')",
                "f((-1), 2.5, True, 'a')",
                "f(0, 3.5, True, 'a')",
                "f(0, 1.5, True, 'a')",
                "f(0, 2.5, False, 'a')",
                "f(0, 2.5, True, 'XXa')"
            ]
        );
        assert_eq!(by("return", "def f():\n    return g()\n"), ["def f():\n    return None\n"]);
        assert_eq!(
            by("deletion", "for a in b:\n    f(a)\n    break\n"),
            ["for a in b:\n    pass\n    break\n", "for a in b:\n    f(a)\n    pass\n"]
        );
    }

    #[test]
    fn what_does_not_run_is_left_alone() {
        let source = "def f(a: int | None) -> list[1 + 2]:\n    \"\"\"1 + 1\"\"\"\n    # a < b\n    b: int\n    yield\nif __name__ == '__main__':\n    print(1 + 1)\n";
        assert_eq!(mutants(source).len(), 0);
    }

    #[test]
    fn of_rust_only_what_is_for_tests_alone_is_left_alone() {
        let is_mutated = |attribute: &&str| {
            let source = format!("#[{attribute}]\nfn f(a: i32) -> i32 {{ a + 1 }}");
            !language::read("m.rs", source.as_bytes()).proposals.is_empty()
        };
        let for_tests = ["test", "tokio::test(start_paused = true)", "cfg(test)", "cfg(all(not(windows), test))"];
        let others = ["inline", "cfg(not(test))", "cfg(any(unix, test))", "cfg(all(unix, not(test)))"];
        assert_eq!(Vec::from_iter(for_tests.into_iter().chain(others).filter(is_mutated)), others);
    }

    #[test]
    fn ids_survive_edits_elsewhere_and_changes_of_layout() {
        let ids = |source| mutants(source).into_iter().map(|(mutant, _)| mutant.id).collect::<BTreeSet<_>>();
        let before = ids("def f(a):\n    if a > 1:\n        a += 2\n    return a + a + 1\n");
        let after = ids(
            "X = 1 + 1\n\ndef f(a):\n    b = a + 1  # new\n    if a>1:\n        log(a)\n        a += 2\n    return a  +  a+1\n",
        );
        assert!(before.len() > 10 && before.is_subset(&after), "lost: {:?}", before.difference(&after));
    }

    #[test]
    fn repeated_statements_get_distinct_ids() {
        let all = mutants("a += 1\na += 1\n");
        assert_eq!(all.iter().map(|(mutant, _)| &mutant.id).collect::<BTreeSet<_>>().len(), all.len());
    }

    #[test]
    fn a_file_that_does_not_parse_names_its_line() {
        let reading = language::read("m.py", b"a = 1\nb = = 2\n");
        assert_eq!((reading.proposals.len(), reading.left_out), (0, vec![(UNPARSED, 2)]));
    }

    #[test]
    fn an_id_is_the_hash_of_its_statement_position_and_change() {
        let ids = Vec::from_iter(mutants("a < b\nc = d < e").into_iter().map(|(mutant, _)| mutant.id));
        for hashed in [r#"("a < b", 1) <="#, r#"("c = d < e", 3) <="#] {
            let id = format!("m.py:module:relational-{}", &blake3::hash(hashed.as_bytes()).to_hex()[..6]);
            assert!(ids.contains(&id), "{id} is not among {ids:?}");
        }
    }
}
