//! Value iteration that can stop at any sweep with a sound bound (MacQueen, 1966).
//!
//! If a sweep `T` changes every value by between `l` and `h`, its fixed point lies between
//! `Tv + γl/(1−γ)` and `Tv + γh/(1−γ)`. Those close as fast as the chain mixes, whatever `γ` is.

use super::budget::PlanningBudget;
use super::dynamics::extremes;
use super::extrapolation::Extrapolation;

/// The values after the last sweep, and what to add to them for a bound on the fixed point.
pub(super) struct Iterated {
    pub values: Vec<f64>,
    pub below: f64,
    pub above: f64,
}

/// When to stop iterating.
#[derive(Clone, Copy)]
pub(super) struct Until {
    /// The distance between the two bounds that is close enough.
    pub tolerance: f64,
    /// The most work, though one sweep is always made.
    pub work: f64,
}

/// Applies `sweep(values, next)`, which costs `work`, again and again. Over a signed model's
/// coordinates no constant can be added, so there the values themselves must settle. The bounds
/// rest on the last sweep alone, so a linear one may be sped up by `extrapolation`.
pub(super) fn iterate(
    mut values: Vec<f64>,
    (discount, is_signed): (f64, bool),
    (work, until): (f64, Until),
    mut extrapolation: Option<Extrapolation>,
    budget: &mut PlanningBudget,
    sweep: impl Fn(&[f64], &mut [f64]),
) -> Iterated {
    let (mut next, mut spent) = (values.clone(), 0.0);
    loop {
        sweep(&values, &mut next);
        let change = |(next, value): (&f64, &f64)| match next - value {
            change if change.is_nan() => f64::INFINITY,
            change => change,
        };
        let (mut least, mut most) = extremes(next.iter().zip(&values).map(change));
        if is_signed {
            (least, most) = (least.min(-most), most.max(-least));
        }
        std::mem::swap(&mut values, &mut next);
        let (below, above) =
            (least * discount / (1.0 - discount), most * discount / (1.0 - discount));
        let work = work + 2.0 * values.len() as f64;
        spent += work;
        let goes_on = budget.spend(work) && spent < until.work && above.is_finite();
        if !goes_on || above - below <= until.tolerance {
            return Iterated { values, below, above };
        }
        budget.spend(extrapolation.as_mut().map_or(0.0, |own| own.follow(&mut values)));
    }
}
