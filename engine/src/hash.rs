//! Hashes whose output is part of stored results, and so may never change.

/// The finaliser of SplitMix64: a bijection in which every input bit reaches every output bit.
pub(crate) fn mix(mut z: u64) -> u64 {
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

pub const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// Folds `word` into `state`. The order of folding matters.
pub fn fold(state: u64, word: u64) -> u64 {
    mix(state ^ mix(word.wrapping_add(GOLDEN_GAMMA)))
}

pub fn of_bytes(bytes: &[u8]) -> u64 {
    let digest = blake3::hash(bytes);
    u64::from_le_bytes(std::array::from_fn(|at| digest.as_bytes()[at]))
}
