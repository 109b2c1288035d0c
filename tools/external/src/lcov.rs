//! Reads the lines and branches of an LCOV trace file.

use std::collections::BTreeMap;

use morphgrid_engine::external::Hits;
use morphgrid_engine::text::clipped;

use crate::Paths;

pub(crate) fn read(trace: &str, paths: &Paths<'_>) -> Result<BTreeMap<String, Hits>, String> {
    let (mut files, mut open) = (BTreeMap::<String, Hits>::new(), None);
    for (number, line) in (1..).zip(trace.lines().map(str::trim)) {
        let wrong = |why: &str| format!("line {number}: `{}` {why}", clipped(line, 80));
        let (key, value) = line.split_once(':').unwrap_or_default();
        match key {
            "SF" | "KF" => open = Some(files.entry(paths.as_written(value)).or_default()),
            "DA" | "BRDA" => {
                let hits = open.as_deref_mut().ok_or_else(|| wrong("comes before any `SF:`"))?;
                let added = if key == "DA" { add_line(value, hits) } else { add_branch(value, hits) };
                added.ok_or_else(|| wrong("lacks a line's number or a count"))?;
            }
            _ if line == "end_of_record" => open = None,
            // Functions, totals and comments.
            _ if line.is_empty() || line.starts_with('#') => {}
            _ if !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_uppercase()) => {}
            _ => return Err(wrong("is no record of LCOV")),
        }
    }
    if open.is_some() { Err("it ends before `end_of_record`".into()) } else { Ok(files) }
}

/// Counts can pass 64 bits, and some writers give them as floats.
fn is_hit(count: &str) -> Option<bool> {
    if count == "-" { Some(false) } else { Some(count.parse::<f64>().ok()? > 0.0) }
}

/// `LINE,COUNT[,CHECKSUM]`
fn add_line(value: &str, hits: &mut Hits) -> Option<()> {
    let mut fields = value.split(',');
    let (line, count) = (fields.next()?, fields.next()?);
    *hits.lines.entry(line.parse().ok()?).or_default() |= is_hit(count)?;
    Some(())
}

/// `LINE,BLOCK,BRANCH,COUNT`, where the branch may be any text, commas included.
fn add_branch(value: &str, hits: &mut Hits) -> Option<()> {
    let (line, rest) = value.split_once(',')?;
    let (name, count) = rest.rsplit_once(',')?;
    *hits.branches.entry(line.parse().ok()?).or_default().entry(name.into()).or_default() |= is_hit(count)?;
    Some(())
}
