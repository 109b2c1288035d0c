//! The span of a tensor's numbers, and keeping results within one.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Span {
    pub low: f32,
    pub high: f32,
}

impl Span {
    pub const UNIT: Self = Self { low: 0.0, high: 1.0 };
    pub const BYTE: Self = Self { low: 0.0, high: 255.0 };
    pub const FULL_SCALE: Self = Self { low: -1.0, high: 1.0 };
    pub const ANY: Self = Self { low: f32::NEG_INFINITY, high: f32::INFINITY };
    const EMPTY: Self = Self { low: f32::INFINITY, high: f32::NEG_INFINITY };

    /// Passes over NaN.
    pub fn of(numbers: &[f32]) -> Self {
        // Lanes that do not wait for each other compile to vector code.
        let (mut lows, mut highs) = ([Self::EMPTY.low; 8], [Self::EMPTY.high; 8]);
        let (chunks, rest) = numbers.as_chunks::<8>();
        for chunk in chunks {
            lows = std::array::from_fn(|lane| lesser(chunk[lane], lows[lane]));
            highs = std::array::from_fn(|lane| greater(chunk[lane], highs[lane]));
        }
        Self {
            low: lows.iter().chain(rest).fold(Self::EMPTY.low, |low, &number| lesser(number, low)),
            high: highs.iter().chain(rest).fold(Self::EMPTY.high, |high, &number| greater(number, high)),
        }
    }

    /// The first of `usual` that holds all of this one.
    pub fn fitting(self, usual: &[Self]) -> Option<Self> {
        usual.iter().copied().find(|span| span.low <= self.low && self.high <= span.high)
    }

    /// Also gives every NaN the same bits, which processors do not.
    pub fn clip(self, numbers: &mut [f32]) {
        for number in numbers {
            *number = if number.is_nan() { f32::NAN } else { lesser(greater(*number, self.low), self.high) };
        }
    }
}

/// One instruction, unlike `f32::min`. A NaN gives `bound`.
pub(crate) fn lesser(number: f32, bound: f32) -> f32 {
    if number < bound { number } else { bound }
}

pub(crate) fn greater(number: f32, bound: f32) -> f32 {
    if number > bound { number } else { bound }
}

/// Stays finite, so that a huge argument times zero is zero.
pub(crate) fn narrowed(number: f64) -> f32 {
    (number as f32).clamp(f32::MIN, f32::MAX)
}

/// Of `measure` over the finite numbers; zero if there are none.
pub(crate) fn mean(numbers: &[f32], measure: impl Fn(f64) -> f64) -> f64 {
    let finite = numbers.iter().filter(|number| number.is_finite());
    let (sum, count) = finite.fold((0.0, 0_usize), |(sum, count), &number| (sum + measure(number.into()), count + 1));
    sum / count.max(1) as f64
}
