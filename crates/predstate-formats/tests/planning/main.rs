//! Planning, from the files that models come in to the files that policies go to.

mod bounds;
mod files;
mod learned;

use std::sync::Arc;

use predstate::Model;
use predstate::plan::{Planning, Policy};
use predstate_formats::models::pomdp;

const TIGER: &str = include_str!("../../../../examples/models/tiger.pomdp");
const PRESS: &str = include_str!("../../../../examples/models/press.pomdp");

fn read(text: &str) -> Model {
    pomdp::read(text.as_bytes()).unwrap_or_else(|error| panic!("{error}"))
}

fn plan(model: &Model, precision: f64) -> Arc<Policy> {
    let planning = Planning { precision: Some(precision), ..Planning::default() };
    Arc::new(planning.plan(model).unwrap_or_else(|error| panic!("{error}")))
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}
