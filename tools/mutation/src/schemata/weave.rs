//! Writes one file with its sites woven in, and notes where each line of that comes from.

use std::cmp::Reverse;

use super::{Alternative, Sheet, Site};
use crate::language::Language;

const C_PRELUDE: &str = include_str!("prelude.h");
const RUST_PRELUDE: &str = include_str!("prelude.rs.in");

#[derive(Clone, Copy)]
pub(super) enum Origin {
    Prelude,
    /// The bytes of the original that are on the line.
    Source(usize, usize),
    /// By its site, and its position there. Each begins and ends a line, so that an error names it.
    Alternative(usize, usize),
}

pub(super) struct Woven {
    pub text: Vec<u8>,
    /// By line, from 0.
    pub origins: Vec<Origin>,
}

struct Loom<'s> {
    sheet: &'s Sheet,
    woven: Woven,
    /// How much of the original has been copied.
    copied: usize,
    /// Whether directives give every line its number in the original. Errors can then not be told apart.
    keeps_lines: bool,
}

pub(super) fn weave(sheet: &Sheet, probes: u32, keeps_lines: bool) -> Woven {
    let is_c = Language::of(&sheet.path) == Some(Language::C);
    let mut loom = Loom {
        keeps_lines: keeps_lines && is_c,
        sheet,
        woven: Woven { text: Vec::new(), origins: vec![Origin::Prelude] },
        copied: 0,
    };
    let prelude = |text: &str| text.replace("MORPHGRID_PROBES", &probes.to_string());
    if is_c {
        loom.copied = if sheet.source.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        loom.write(prelude(C_PRELUDE).as_bytes(), Origin::Prelude);
        loom.break_line(0, Origin::Prelude);
    }
    loom.woven.origins.pop();
    loom.woven.origins.push(Origin::Source(loom.copied, loom.copied));

    let mut order: Vec<_> = (0..sheet.sites.len()).filter(|&site| sheet.is_woven(site)).collect();
    // An empty site comes before one that begins at the same place.
    order.sort_by_key(|&site| {
        (sheet.sites[site].bytes.start, !sheet.sites[site].bytes.is_empty(), Reverse(sheet.sites[site].bytes.end))
    });
    let mut open: Vec<usize> = Vec::new();
    for site in order {
        let Site { bytes, form, .. } = &sheet.sites[site];
        while let Some(ended) = open.pop_if(|&mut it| sheet.sites[it].bytes.end <= bytes.start) {
            loom.close(ended);
        }
        loom.copy_to(bytes.start);
        loom.fill(form.around[0], site, 0);
        open.push(site);
    }
    open.into_iter().rev().for_each(|site| loom.close(site));
    loom.copy_to(sheet.source.len());
    if !is_c {
        loom.write(prelude(RUST_PRELUDE).as_bytes(), Origin::Prelude);
    }
    loom.woven
}

impl Loom<'_> {
    /// Each line that begins in `text` has the `origin`.
    fn write(&mut self, text: &[u8], origin: Origin) {
        self.woven.text.extend(text);
        self.woven.origins.extend(text.iter().filter(|&&byte| byte == b'\n').map(|_| origin));
    }

    /// Begins a line that stands for the one with this byte of the original.
    fn break_line(&mut self, byte: usize, origin: Origin) {
        let line = || 1 + self.sheet.source[..byte].iter().filter(|&&byte| byte == b'\n').count();
        let text = if self.keeps_lines { format!("\n#line {}\n", line()) } else { "\n".into() };
        self.write(text.as_bytes(), origin);
    }

    fn copy_to(&mut self, end: usize) {
        let source = &self.sheet.source;
        for piece in source[self.copied..end.max(self.copied)].split_inclusive(|&byte| byte == b'\n') {
            self.copied += piece.len();
            if let Some(Origin::Source(_, end)) = self.woven.origins.last_mut() {
                *end = self.copied;
            }
            self.write(piece, Origin::Source(self.copied, self.copied));
        }
    }

    fn fill(&mut self, template: &str, site: usize, number: usize) {
        let (probe, way) = (self.sheet.probes[site], "super::".repeat(self.sheet.sites[site].depth));
        let text = template.replace("{p}", &probe.to_string()).replace("{q}", &(probe + 1).to_string());
        let text = text.replace("{k}", &number.to_string()).replace("{at}", &format!("self::{way}__morphgrid"));
        self.woven.text.extend(text.bytes());
    }

    fn close(&mut self, site: usize) {
        let (Site { bytes, form, .. }, source) = (&self.sheet.sites[site], &self.sheet.source);
        self.copy_to(bytes.end);
        self.fill(form.around[1], site, 0);
        let here = Origin::Source(bytes.start, bytes.end);
        for (position, Alternative { edit, .. }) in self.sheet.live_alternatives(site) {
            let origin = Origin::Alternative(site, position);
            self.break_line(bytes.start, origin);
            self.fill(form.each[0], site, position + 1);
            for part in [&source[bytes.start..edit.start], edit.replacement.as_bytes(), &source[edit.end..bytes.end]] {
                self.write(part, origin);
            }
            self.fill(form.each[1], site, position + 1);
            self.break_line(bytes.end, here);
        }
        for (position, part) in form.end.iter().enumerate() {
            if position > 0 {
                self.break_line(bytes.start, here);
                self.write(&source[bytes.clone()], here);
            }
            self.fill(part, site, 0);
        }
    }
}
