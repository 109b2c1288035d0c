//! What the survey finds out, and every worker must know.

use morphgrid_engine::host::Halt;
use morphgrid_engine::study::Opaque;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::coverage::Profile;
use crate::network::Calibration;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Brief {
    /// For the target and then for each rival, if it is a network.
    pub calibrations: Vec<Option<Calibration>>,
    pub profile: Option<Profile>,
    /// The mean squared error on the labels, where they are numbers to be predicted.
    pub squared_error: Option<f64>,
}

pub(crate) fn pack<T: Serialize>(content: &T) -> Opaque {
    postcard::to_stdvec(content).expect("its lengths are all known").into()
}

pub(crate) fn unpack<T: DeserializeOwned>(packed: &Opaque) -> Result<T, Halt> {
    postcard::from_bytes(packed).map_err(|error| Halt::Machine(format!("cannot read the campaign's state: {error}")))
}
