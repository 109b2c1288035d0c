//! The names and parameters of the transforms.

use morphgrid_engine::expr::Builtin;

use crate::{picture, sound, words};

pub(crate) static ALL: &[Builtin] = &[
    Builtin { name: "image.brightness", parameters: &["x", "delta", "layout"], run: picture::brightness },
    Builtin { name: "image.contrast", parameters: &["x", "factor", "layout"], run: picture::contrast },
    Builtin { name: "image.translate", parameters: &["x", "dx", "dy", "fill", "layout"], run: picture::translate },
    Builtin { name: "image.scale", parameters: &["x", "factor", "fill", "layout"], run: picture::scale },
    Builtin { name: "image.shear", parameters: &["x", "amount", "vertical", "fill", "layout"], run: picture::shear },
    Builtin { name: "image.rotate", parameters: &["x", "degrees", "fill", "layout"], run: picture::rotate },
    Builtin { name: "image.flip", parameters: &["x", "axis", "layout"], run: picture::flip },
    Builtin { name: "image.blur", parameters: &["x", "sigma", "layout"], run: picture::blur },
    Builtin { name: "image.noise", parameters: &["x", "sigma", "layout"], run: picture::noise },
    Builtin { name: "image.fog", parameters: &["x", "density", "layout"], run: picture::fog },
    Builtin { name: "image.rain", parameters: &["x", "density", "layout"], run: picture::rain },
    Builtin {
        name: "image.occlude",
        parameters: &["x", "height", "width", "top", "left", "fill", "layout"],
        run: picture::occlude,
    },
    Builtin { name: "audio.noise", parameters: &["x", "snr_db"], run: sound::noise },
    Builtin { name: "audio.volume", parameters: &["x", "db"], run: sound::volume },
    Builtin { name: "audio.speed", parameters: &["x", "factor", "rate"], run: sound::speed },
    Builtin { name: "audio.pitch", parameters: &["x", "semitones", "rate"], run: sound::pitch },
    Builtin { name: "audio.trim", parameters: &["x", "start", "end", "rate"], run: sound::trim },
    Builtin { name: "audio.lowpass", parameters: &["x", "hertz", "rate"], run: sound::lowpass },
    Builtin { name: "audio.highpass", parameters: &["x", "hertz", "rate"], run: sound::highpass },
    Builtin { name: "audio.fit", parameters: &["x", "length"], run: sound::fit },
    Builtin { name: "words.typo", parameters: &["x", "count"], run: words::typo },
    Builtin { name: "words.typos", parameters: &["x", "count"], run: words::typo },
    Builtin { name: "words.case", parameters: &["x", "style"], run: words::case },
    Builtin { name: "words.punctuation", parameters: &["x"], run: words::punctuation },
    Builtin { name: "words.substitute", parameters: &["x", "table", "count"], run: words::substitute },
];
