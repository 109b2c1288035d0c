//! Wider vector instructions than the binary may assume.

/// Runs `work` as compiled for AVX2, where the processor has it. Rust never fuses or reorders float operations, so
/// the bits are the same. Only what is inlined into `work` gains.
#[inline(always)]
pub fn widened<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has AVX2.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// `convert` of each item, which should be simple enough to be vector code.
#[inline(always)]
pub fn mapped<A: Copy, B>(items: &[A], convert: impl Fn(A) -> B) -> Vec<B> {
    let mut converted = Vec::with_capacity(items.len());
    widened(|| {
        for (slot, &item) in converted.spare_capacity_mut().iter_mut().zip(items) {
            slot.write(convert(item));
        }
    });
    // SAFETY: one slot has been written for each item.
    unsafe { converted.set_len(items.len()) };
    converted
}
