//! Mutants that are unified diffs, as git, `diff -u` and other mutation tools write them.

use std::collections::{BTreeMap, BTreeSet};

use morphgrid_engine::files::{self, Files, Upload};
use morphgrid_engine::host::Halt;
use morphgrid_engine::mutant::{Change, Edit, Mutant, Proof, Spot};
use morphgrid_engine::problem::Placed;
use morphgrid_engine::text;

use crate::{diff, spot};

#[derive(Default)]
struct Hunk<'p> {
    /// Where the old lines are said to begin, from 0.
    start: usize,
    /// Each after its sign.
    lines: Vec<(char, &'p str)>,
    /// Whether it lacks more than context of what its head announces.
    is_cut_short: bool,
}

/// Why hunks make no edit, with the line of the one at fault.
#[derive(Debug, PartialEq)]
enum Misfit {
    Absent(usize),
    CutShort(usize),
    /// An edit is text, and so could not keep those bytes.
    NotUtf8,
}

/// The hunks for one file, after its two names.
type FilePatch<'p> = ([&'p str; 2], Vec<Hunk<'p>>);

/// Sorted by path. A patch's id is its file's name without the extension, or its path where two share that.
pub(crate) fn list(globs: &[Placed<String>], files: &dyn Files) -> Result<Vec<Mutant>, Halt> {
    let (mut paths, mut names) = (BTreeSet::new(), BTreeMap::<_, u32>::new());
    for glob in globs {
        paths.extend(files.upload().find(glob)?);
    }
    paths.iter().for_each(|path| *names.entry(stem(path)).or_default() += 1);
    let id = |path| if names[stem(path)] == 1 { stem(path).into() } else { files.upload().as_written(path) };
    paths.iter().map(|path| mutant(id(path), &text::decode(&files.read(path)?), files)).collect()
}

fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

fn mutant(id: String, patch: &str, files: &dyn Files) -> Result<Mutant, Halt> {
    let (mut edits, mut shown, mut first_hunk, parts) = (Vec::new(), String::new(), None, parse(patch));
    let invalid = |why: String| {
        let blank = Mutant::new(id.clone(), "patch", Change::Patch(Vec::new()), diff::clipped(patch), Spot::default());
        Ok(Mutant { proof: Some(Proof::Invalid(why)), ..blank })
    };
    if parts.iter().all(|(_, hunks)| hunks.is_empty()) {
        return invalid("it is not a unified diff: it has no hunk after `---` and `+++` lines".into());
    }
    for (names, hunks) in parts {
        let Some(path) = patched_file(names, files.upload()) else {
            return invalid(format!("it changes {}, which is not one of the campaign's files", names[0]));
        };
        let name = files.upload().as_written(&path);
        let before = if files.upload().contains(&path) { files.read(&path)? } else { Vec::new() };
        let edit = match apply(&hunks, &path, &before) {
            Ok(_) if edits.iter().any(|known: &Edit| known.path == path) => {
                return invalid(format!("it changes {name} twice"));
            }
            Ok(edit) => edit,
            Err(Misfit::Absent(line)) => {
                return invalid(format!("it does not apply: {name} lacks the lines of the hunk for line {line}"));
            }
            Err(Misfit::CutShort(line)) => return invalid(format!("its hunk for line {line} of {name} is cut short")),
            Err(Misfit::NotUtf8) => return invalid(format!("{name} is not UTF-8 between the lines that it changes")),
        };
        let after = edit.apply(&before);
        if after != before {
            shown += &diff::of_files(&name, &before, &after);
            first_hunk = first_hunk.or_else(|| spot::of_files(&path, &before, &after));
            edits.push(edit);
        }
    }
    let proof = edits.is_empty().then_some(Proof::Equivalent);
    Ok(Mutant { proof, ..Mutant::new(id, "patch", Change::Patch(edits), shown, first_hunk.unwrap_or_default()) })
}

/// Whatever stands around the hunks, such as a commit's message, is passed over.
fn parse(patch: &str) -> Vec<FilePatch<'_>> {
    let (mut parts, mut lines) = (Vec::<FilePatch<'_>>::new(), patch.lines().peekable());
    while let Some(line) = lines.next() {
        if let Some(new) = lines.next_if(|next| line.starts_with("--- ") && next.starts_with("+++ ")) {
            parts.push(([line, new].map(|it| it[4..].split('\t').next().unwrap_or_default().trim()), Vec::new()));
        } else if let Some(((_, hunks), [(first, mut old), (_, mut new)])) =
            parts.last_mut().zip(text::hunk_sides(line))
        {
            let start = if old == 0 { first } else { first.saturating_sub(1) } as usize;
            let mut hunk = Hunk { start, ..Hunk::default() };
            while let Some(line) =
                lines.next_if(|it| old.max(new) > 0 && it.chars().next().is_none_or(|it| " +-\\".contains(it)))
            {
                // Editors and mail strip the space of an empty line.
                let sign = line.chars().next().unwrap_or(' ');
                if sign != '\\' {
                    (old, new) =
                        (old.saturating_sub(u32::from(sign != '+')), new.saturating_sub(u32::from(sign != '-')));
                    hunk.lines.push((sign, line.get(1..).unwrap_or_default()));
                }
            }
            hunks.push(Hunk { is_cut_short: old != new, ..hunk });
        }
    }
    parts
}

/// git quotes an unusual name, and writes its bytes past ASCII in octal.
fn unquoted(name: &str) -> String {
    let Some(mut rest) = name.strip_prefix('"').and_then(|it| it.strip_suffix('"')).map(str::as_bytes) else {
        return name.into();
    };
    let mut bytes = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, after)
            }
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}

/// Tools write paths from their own root, so leading folders are dropped until one file is left that ends so.
fn patched_file(names: [&str; 2], upload: &Upload) -> Option<String> {
    let [old, new] = &names.map(unquoted);
    if old == "/dev/null" {
        return Some(upload.resolve(new.strip_prefix("b/").unwrap_or(new))).filter(|path| !path.is_empty());
    }
    let endings = [old, new].into_iter().flat_map(|name| {
        std::iter::successors(Some(name.trim_start_matches('/')), |rest| Some(rest.split_once('/')?.1))
    });
    endings.filter(|ending| !ending.is_empty()).find_map(|ending| {
        let exact = [upload.resolve(ending), files::resolve("", ending)].into_iter().find(|it| upload.contains(it));
        let ending = format!("/{ending}");
        let mut alike = upload.files.iter().filter(|file| file.path.ends_with(&ending));
        exact.or_else(|| alike.next().filter(|_| alike.next().is_none()).map(|file| file.path.clone()))
    })
}

/// One edit from the first hunk to the last. As with `patch`, a hunk may have moved.
fn apply(hunks: &[Hunk<'_>], path: &str, before: &[u8]) -> Result<Edit, Misfit> {
    let lines: Vec<_> = before.split_inclusive(|&byte| byte == b'\n').collect();
    let decoded: Vec<_> = lines.iter().map(|line| text::decode(line)).collect();
    let ending = if lines.first().is_some_and(|line| line.ends_with(b"\r\n")) { "\r\n" } else { "\n" };
    let (mut replacement, mut span) = (String::new(), None::<(usize, usize)>);
    for hunk in hunks {
        if hunk.is_cut_short {
            return Err(Misfit::CutShort(hunk.start + 1));
        }
        let old: Vec<_> = hunk.lines.iter().filter(|(sign, _)| *sign != '+').map(|(_, line)| line.trim_end()).collect();
        let matches =
            |&at: &usize| decoded[at..].iter().take(old.len()).map(|it| it.trim_end()).eq(old.iter().copied());
        let places = span.map_or(0, |(_, end)| end)..=lines.len();
        let as_said = Some(hunk.start).filter(|at| places.contains(at) && matches(at));
        let nearest = as_said.or_else(|| places.filter(matches).min_by_key(|at| at.abs_diff(hunk.start)));
        let mut at = nearest.ok_or(Misfit::Absent(hunk.start + 1))?;
        for &(sign, line) in &hunk.lines {
            if sign != ' ' {
                let (first, copied) = span.unwrap_or((at, at));
                replacement += str::from_utf8(&lines[copied..at].concat()).map_err(|_| Misfit::NotUtf8)?;
                // The file's last line may lack its end.
                let written = replacement.as_bytes().last().or_else(|| lines[..first].last()?.last());
                if sign == '+' && written.is_some_and(|&byte| byte != b'\n') {
                    replacement += ending;
                }
                replacement.extend([line, ending].into_iter().filter(|_| sign == '+'));
                span = Some((first, at + usize::from(sign == '-')));
            }
            at += usize::from(sign != '+');
        }
    }
    let (first, last) = span.unwrap_or_default();
    let [start, end] = [first, last].map(|line| lines[..line].iter().map(|line| line.len()).sum());
    Ok(Edit { path: path.into(), line: first as u32 + 1, start, end, replacement })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(before: &str, hunks: &str) -> Result<String, Misfit> {
        let patch = format!("Subject: words\n--- a/f\t2026-01-01\n+++ b/f\n{hunks}");
        let edit = apply(&parse(&patch)[0].1, "f", before.as_bytes())?;
        Ok(String::from_utf8(edit.apply(before.as_bytes())).unwrap())
    }

    #[test]
    fn a_name_that_git_has_quoted_is_read() {
        assert_eq!(unquoted(r#""b/\303\251 \"f\".c""#), "b/é \"f\".c");
    }

    #[test]
    fn hunks_apply_where_they_have_moved_to_and_keep_the_line_ends() {
        let hunks = "@@ -1,3 +1,3 @@ fn\n a\n\n-b\n+B\n@@ -5 +5,2 @@\n--- d\n+D\n+E\n-- \n2.39\n";
        assert_eq!(patched("0\na\n\nb\nc\n-- d\n", hunks).unwrap(), "0\na\n\nB\nc\nD\nE\n");
        assert_eq!(patched("a\r\n\r\nb\r\nc\r\n-- d", hunks).unwrap(), "a\r\n\r\nB\r\nc\r\nD\r\nE\r\n");
        assert_eq!(patched("a\nb\n", "@@ -1,0 +2 @@\n+x\n").unwrap(), "a\nx\nb\n");
        assert_eq!(patched("a\n\nb\nc\n", hunks), Err(Misfit::Absent(5)));
    }

    #[test]
    fn a_patch_changes_nothing_that_it_does_not_say() {
        assert_eq!(patched("a", "@@ -1 +1,2 @@\n a\n+b\n").unwrap(), "a\nb\n");
        assert_eq!(patched("a\nb\n", "@@ -1,2 +1,2 @@\n a\n-b\n"), Err(Misfit::CutShort(1)));
        assert_eq!(patched("a\n", "@@ -1,4294967295 +1 @@\n-a\n+b\n"), Err(Misfit::CutShort(1)));
        assert_eq!(patched("a\n\n", "@@ -1,2 +1,2 @@\n-a\n+b\n").unwrap(), "b\n\n");
        let around = parse("--- f\n+++ f\n@@ -1 +1 @@\n-a\n+A\n@@ -3 +3 @@\n-b\n+B\n");
        assert_eq!(apply(&around[0].1, "f", b"a\ncaf\xe9\nb\n"), Err(Misfit::NotUtf8));
    }
}
