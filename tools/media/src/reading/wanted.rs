//! What the shape of a model's input says about the pictures that it takes.

use morphgrid_engine::campaign::Layout;

/// Each is absent where the model leaves it open.
#[derive(Clone, Copy, Default)]
pub(super) struct Wanted {
    pub channels: Option<usize>,
    pub layout: Option<Layout>,
    /// Height and width.
    pub size: [Option<usize>; 2],
    /// Whether it has no axis for channels.
    pub is_plane: bool,
    /// The number of levels, if it takes them along one axis.
    pub flat: Option<usize>,
}

impl Wanted {
    pub fn of(shape: &[Option<usize>], declared: Option<Layout>) -> Self {
        match *shape {
            [flat] => Self { flat, ..Self::default() },
            [height, width] => Self { channels: Some(1), size: [height, width], is_plane: true, ..Self::default() },
            [first, middle, last] | [Some(1), first, middle, last] => {
                let layout = layout(first, last, declared);
                let (channels, size) = match layout {
                    Some(Layout::Hwc) => (last, [first, middle]),
                    Some(Layout::Chw) => (first, [middle, last]),
                    None => return Self::default(),
                };
                Self { channels: channels.filter(|count| matches!(count, 1 | 3 | 4)), layout, size, ..Self::default() }
            }
            _ => Self::default(),
        }
    }

    /// For a flat input: those that fill it with pictures of `size`, or else with square ones.
    pub fn channels_to_fill(self, [height, width]: [usize; 2]) -> Option<usize> {
        let flat = self.flat?;
        let filling = [1, 3, 4].into_iter().find(|channels| channels * height * width == flat);
        filling.or_else(|| [1, 3].into_iter().find(|&channels| self.square_side(channels).is_some()))
    }

    pub fn accepts(self, channels: usize, [height, width]: [usize; 2]) -> bool {
        self.flat.is_none_or(|flat| flat == channels * height * width)
            && self.size.iter().zip([height, width]).all(|(wanted, side)| wanted.is_none_or(|wanted| wanted == side))
    }

    /// A size that it accepts, as far as `size` can be made into one.
    pub fn size_near(self, channels: usize, size: [usize; 2]) -> Option<[usize; 2]> {
        match self.flat {
            Some(_) => self.square_side(channels).map(|side| [side; 2]),
            None => Some([0, 1].map(|axis| self.size[axis].unwrap_or(size[axis]))),
        }
    }

    fn square_side(self, channels: usize) -> Option<usize> {
        let side = (self.flat? / channels).isqrt();
        (self.flat? == channels * side * side).then_some(side)
    }
}

fn layout(first: Option<usize>, last: Option<usize>, declared: Option<Layout>) -> Option<Layout> {
    let may_be_channels = |end: Option<usize>| end.map(|extent| extent <= 4);
    match (may_be_channels(first), may_be_channels(last)) {
        (Some(true), Some(true)) => declared.or(Layout::of_shape([first?, 0, last?])),
        (Some(true), _) | (None, Some(false)) => Some(Layout::Chw),
        (_, Some(true)) | (Some(false), None) => Some(Layout::Hwc),
        _ => declared,
    }
}
