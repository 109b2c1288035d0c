//! Pictures as tensors of the size, channels and layout that the campaign and its model ask for.

use image::DynamicImage;
use image::imageops::FilterType;
use morphgrid_engine::campaign::{Layout, Media};
use morphgrid_engine::host::Halt;
use morphgrid_engine::value::{Dtype, MAX_BYTES, Tensor};

use super::folder::{Fault, Format, Listing};
use super::photo::Photo;
use super::wanted::Wanted;
use crate::MOST_TENSOR_BYTES;
use crate::picture::to_planes;

pub(super) struct Pictures {
    size: Option<[usize; 2]>,
    channels: usize,
    layout: Layout,
    wanted: Wanted,
}

impl Pictures {
    pub fn new(media: Media, wanted_shape: Option<&[Option<usize>]>, listing: &Listing) -> Result<Self, Halt> {
        let wanted = Wanted::of(wanted_shape.unwrap_or_default(), media.layout);
        let mut channels = media.channels.or(wanted.channels);
        if channels.is_none() && wanted.flat.is_some() {
            let size = media.size.map_or_else(|| listing.read(0, |file| Ok(Photo::open(file)?.size)), Ok)?;
            channels = wanted.channels_to_fill(size);
        }
        let layout = media.layout.or(wanted.layout).unwrap_or(Layout::Chw);
        Ok(Self { size: media.size, channels: channels.unwrap_or(3), layout, wanted })
    }

    /// The height and width that it is to have.
    fn size_for(&self, photo: &Photo<'_>) -> Result<[usize; 2], Fault> {
        let size @ [height, width] = self.size.unwrap_or(photo.size);
        let (is, set) = if self.size.is_some() { ("is scaled to", "write") } else { ("is", "add") };
        let fault = |but: &str, mend| Fault::new(format!("{is} {height} pixels high and {width} wide, {but}"), mend);
        if !self.wanted.accepts(self.channels, size) {
            let near = self.wanted.size_near(self.channels, size);
            let near = near.map_or_else(|| "[HEIGHT, WIDTH]".into(), |size| format!("{size:?}"));
            let taken = self.wanted.flat.map_or_else(|| near.clone(), |flat| format!("{flat} numbers"));
            let place = if self.size.is_some() { "in" } else { "to" };
            return Err(fault(
                &format!("but the model takes {taken}"),
                format!("{set} `size = {near}` {place} [sources]"),
            ));
        }
        if self.channels * height * width > MOST_TENSOR_BYTES {
            let but = format!("which is more than the limit of {} MiB for a value", MAX_BYTES >> 20);
            return Err(fault(&but, "set a smaller `size` in [sources], such as `size = [224, 224]`".into()));
        }
        Ok(size)
    }
}

impl Format for Pictures {
    fn inspect(&self, file: &[u8]) -> Result<u64, Fault> {
        let photo = Photo::open(file)?;
        Ok([photo.size, self.size_for(&photo)?].map(|[height, width]| (height * width) as u64).iter().sum())
    }

    fn decode(&self, file: &[u8]) -> Result<Tensor, Fault> {
        let photo = Photo::open(file)?;
        let size @ [height, width] = self.size_for(&photo)?;
        let pixels = covering(photo.decode(self.channels)?, size).into_bytes();
        let (shape, data) = match self.layout {
            _ if self.wanted.is_plane && self.channels == 1 => (vec![height, width], pixels),
            Layout::Chw => (vec![self.channels, height, width], to_planes(&pixels, self.channels)),
            Layout::Hwc => (vec![height, width, self.channels], pixels),
        };
        Tensor::new(Dtype::Uint8, shape, data).map_err(|why| Fault::damaged(format!("cannot be read: {why}")))
    }

    fn media(&self, declared: Media) -> Media {
        Media { channels: Some(self.channels), layout: Some(self.layout), ..declared }
    }
}

/// Crops before it scales, as a sliver of a picture could be huge by the time that it covered the size.
fn covering(picture: DynamicImage, size: [usize; 2]) -> DynamicImage {
    let ([height, width], had @ [had_height, had_width]) =
        (size.map(|it| it as u32), [picture.height(), picture.width()]);
    if had == [height, width] {
        return picture;
    }
    let kept = |side: u32, other: u32, ratio: f64| ((f64::from(other) * ratio).round() as u32).clamp(1, side);
    let kept_height = kept(had_height, had_width, f64::from(height) / f64::from(width));
    let kept_width = kept(had_width, had_height, f64::from(width) / f64::from(height));
    let centre =
        picture.crop_imm((had_width - kept_width) / 2, (had_height - kept_height) / 2, kept_width, kept_height);
    centre.resize_exact(width, height, FilterType::Triangle)
}
