//! The held-out statistics behind anomalies.

pub(in crate::store) use crate::store::v1::calibration::Calibration;
