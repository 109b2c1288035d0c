//! Mutants generated from source files, and their ids.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use morphgrid_engine::files::{Files, extension};
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::{Change, Edit, Mutant};
use morphgrid_engine::problem::Placed;

use crate::{diff, python, spot};

/// One change that a language's operators propose.
pub(crate) struct Proposal {
    pub operator: &'static str,
    /// The dotted name of the enclosing definition.
    pub scope: String,
    /// The tokens of the statement or clause around the change, and the position among them where it begins.
    pub context: (String, usize),
    /// What is done there, in a form that layout does not affect.
    pub action: String,
    pub line: u32,
    pub bytes: Range<usize>,
    pub replacement: String,
}

/// Sorted by file, then by position.
pub(crate) fn list(globs: &[Placed<String>], files: &dyn Files) -> Result<Vec<Mutant>, Halt> {
    let mut paths = BTreeSet::new();
    for glob in globs {
        for path in files.upload().find(glob)? {
            if extension(&path) != "py" {
                let problem = glob
                    .place
                    .problem(format!("mutants can be generated only from Python files, and {path} is not one"));
                return Err(problem.help("for other languages, write mutants as `overlays`").into());
            }
            paths.insert(path);
        }
    }
    let mut mutants = Vec::new();
    for path in paths {
        mutants.extend(of_file(&path, &files.upload().as_written(&path), &files.read(&path)?)?);
    }
    Ok(mutants)
}

fn of_file(path: &str, name: &str, source: &[u8]) -> Result<Vec<Mutant>, Halt> {
    let mut proposals = python::propose(source)
        .map_err(|line| Halt::Unusable(format!("cannot mutate {name}: line {line} is not valid Python")))?;
    proposals.sort_by_key(|proposal| proposal.bytes.start);
    let mut repeats = HashMap::new();
    let mutants =
        proposals.into_iter().map(|Proposal { operator, scope, context, action, line, bytes, replacement }| {
            // No line or column goes into the id, so only an edit of this very statement changes it.
            let identity = blake3::hash(format!("{context:?} {action}").as_bytes());
            let id = format!("{name}:{scope}:{operator}-{}", &identity.to_hex()[..6]);
            let repeat = repeats.entry(id.clone()).and_modify(|seen| *seen += 1).or_insert(1u32);
            let edit = Edit { path: path.to_owned(), line, start: bytes.start, end: bytes.end, replacement };
            Mutant {
                id: if *repeat == 1 { id } else { format!("{id}-{repeat}") },
                operator: operator.into(),
                diff: diff::of_edit(name, source, &edit),
                spot: spot::of_edit(source, &edit),
                change: Change::Edit(edit),
                probe: None,
                proof: None,
            }
        });
    Ok(mutants.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mutants(source: &str) -> Vec<(Mutant, String)> {
        let mutated = |mutant: Mutant| {
            let Change::Edit(edit) = &mutant.change else { panic!("a generated mutant is an edit") };
            let text = String::from_utf8(edit.apply(source.as_bytes())).unwrap();
            (mutant, text)
        };
        of_file("m.py", "m.py", source.as_bytes()).unwrap().into_iter().map(mutated).collect()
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
        let error = of_file("m.py", "m.py", b"a = 1\nb = = 2\n").unwrap_err();
        assert_eq!(error.to_string(), "cannot mutate m.py: line 2 is not valid Python");
    }
}
