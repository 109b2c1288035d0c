//! What the survey finds out, and every worker must know.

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
