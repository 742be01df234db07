//! A table model's mixtures of Gaussians.

use serde::{Deserialize, Serialize};

use crate::store::v1::arrays::Matrix;
use crate::store::wire::{Open, Pack, wire};
use crate::table::numbers::{curve, gaussian, mixtures};
use crate::{Error, Result};

wire! {
    struct NumberModel = mixtures::NumberModel {
        predictors: Vec<usize>,
        weights: Vec<f64>,
        mixtures: Vec<GaussianMixture>,
    }
}

wire! {
    struct GaussianMixture = mixtures::GaussianMixture {
        curves: Vec<Curve>,
        components: Vec<Gaussian>,
        effects: Matrix,
        gate: Matrix,
        shrinkage: Shrinkage,
    }
}

wire! {
    struct Curve = curve::Curve { numbers: Vec<f64>, scores: Vec<f64>, }
}

wire! {
    struct Shrinkage = mixtures::Shrinkage { pooling: f64, ridge: f64, }
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Gaussian {
    mean: Vec<f64>,
    covariance: Matrix,
}

impl Open<gaussian::Gaussian> for Gaussian {
    fn open(self) -> Result<gaussian::Gaussian> {
        gaussian::Gaussian::new(self.mean, self.covariance.open()?)
            .ok_or_else(|| Error::input("a covariance is not positive definite"))
    }
}

impl Pack<gaussian::Gaussian> for Gaussian {
    fn pack(core: &gaussian::Gaussian) -> Self {
        Self { mean: core.mean.clone(), covariance: Pack::pack(&core.covariance) }
    }
}
