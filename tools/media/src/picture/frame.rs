//! Where a picture's rows, columns and channels are in a tensor.

use morphgrid_engine::campaign::Layout;

/// Keeps coordinates precise as `f32`, and a padded picture near the size of the picture.
pub(crate) const LONGEST_SIDE: usize = 65_535;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub channels: usize,
    pub height: usize,
    pub width: usize,
    pub layout: Layout,
}

impl Frame {
    pub fn of(shape: &[usize], layout: Option<Layout>) -> Result<Self, String> {
        let frame = match *shape {
            [height, width] => Self { channels: 1, height, width, layout: Layout::Chw },
            [first, middle, last] | [1, first, middle, last] => {
                match layout.or_else(|| Layout::of_shape([first, middle, last])) {
                    Some(layout @ Layout::Chw) => Self { channels: first, height: middle, width: last, layout },
                    Some(layout @ Layout::Hwc) => Self { channels: last, height: first, width: middle, layout },
                    None => {
                        return Err(format!(
                            "the shape {shape:?} does not tell whether the channels come first or last; \
                             pass layout = \"chw\" or \"hwc\", or set `layout` in [sources]"
                        ));
                    }
                }
            }
            _ => {
                return Err(format!(
                    "a tensor of shape {shape:?} is not one picture; \
                     give it the shape [height, width], or that with the channels first or last"
                ));
            }
        };
        if frame.height.max(frame.width) > LONGEST_SIDE {
            return Err(format!("the shape {shape:?} has a side longer than the limit of {LONGEST_SIDE} pixels"));
        }
        Ok(frame)
    }

    pub fn area(self) -> usize {
        self.height * self.width
    }

    /// The channels but for alpha, which is the last of two or four.
    pub fn colours(self) -> usize {
        self.channels - usize::from(matches!(self.channels, 2 | 4))
    }

    pub fn is_interleaved(self) -> bool {
        self.layout == Layout::Hwc && self.channels > 1
    }
}

/// From channels last to channels first.
pub(crate) fn to_planes<T: Copy>(interleaved: &[T], channels: usize) -> Vec<T> {
    let mut planes = Vec::with_capacity(interleaved.len());
    for channel in 0..channels {
        planes.extend(interleaved.chunks_exact(channels).map(|pixel| pixel[channel]));
    }
    planes
}

/// The inverse of [`to_planes`], for a picture that is not empty.
pub(crate) fn to_interleaved<T: Copy + Default>(planes: &[T], channels: usize) -> Vec<T> {
    let mut interleaved = vec![T::default(); planes.len()];
    for (channel, plane) in planes.chunks_exact(planes.len() / channels).enumerate() {
        for (pixel, &level) in interleaved.chunks_exact_mut(channels).zip(plane) {
            pixel[channel] = level;
        }
    }
    interleaved
}
