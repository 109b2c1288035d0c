//! Our end of `board.h`: the folder that all processes of one call share with the worker.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use morphgrid_engine::value::MAX_BYTES;
use tempfile::TempDir;

const MOST_RANKS: usize = 1024;
const HEAD_BYTES: usize = 24;
const RANK_BYTES: usize = 48;
const HAS_MET_A_POINT: u64 = 20;

pub(super) struct Board {
    home: TempDir,
    file: File,
}

#[derive(PartialEq)]
pub(super) struct Rank {
    pub number: usize,
    /// The call that it is in, if that is one that waits for other ranks.
    pub waits_in: Option<String>,
    calls: [u8; 8],
}

impl Board {
    /// Each process may spend `budget` on delays.
    pub(super) fn new(scratch: &Path, seed: u64, budget: Duration, splits_output: bool) -> io::Result<Self> {
        let home = TempDir::new_in(scratch)?;
        let file = File::options().read(true).write(true).create_new(true).open(home.path().join("board"))?;
        let head = [
            &seed.to_ne_bytes()[..],
            &(budget.as_nanos() as u64).to_ne_bytes(),
            &u32::from(splits_output).to_ne_bytes(),
        ];
        // Written in full, so that a full disk fails here and not in the target's mapping.
        let mut bytes = head.concat();
        bytes.resize(HEAD_BYTES + MOST_RANKS * RANK_BYTES, 0);
        file.write_all_at(&bytes, 0)?;
        Ok(Self { home, file })
    }

    pub(super) fn folder(&self) -> &Path {
        self.home.path()
    }

    pub(super) fn has_met_a_point(&self) -> bool {
        let mut flag = [0; 4];
        self.file.read_exact_at(&mut flag, HAS_MET_A_POINT).is_ok() && flag != [0; 4]
    }

    /// Those that have started.
    pub(super) fn ranks(&self) -> Vec<Rank> {
        let mut bytes = vec![0; MOST_RANKS * RANK_BYTES];
        let _ = self.file.read_exact_at(&mut bytes, HEAD_BYTES as u64);
        let present = bytes.chunks(RANK_BYTES).enumerate().filter(|(_, slot)| slot[..4] != [0; 4]);
        let ranks = present.map(|(number, slot)| Rank {
            number,
            waits_in: (slot[4..8] != [0; 4]).then(|| String::from_utf8_lossy(&slot[16..]).replace('\0', "")),
            calls: std::array::from_fn(|at| slot[8 + at]),
        });
        ranks.collect()
    }

    /// The target may have put something else in its place, which must not hold us up.
    fn output(&self, rank: &Rank) -> io::Result<File> {
        let path = self.folder().join(format!("rank-{}", rank.number));
        File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
    }

    pub(super) fn bytes_written(&self, ranks: &[Rank]) -> u64 {
        ranks.iter().flat_map(|rank| self.output(rank)?.metadata()).map(|file| file.len()).sum()
    }

    pub(super) fn read_output(&self, rank: &Rank) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.output(rank)?.take(MAX_BYTES as u64).read_to_end(&mut bytes).map(|_| bytes)
    }
}
