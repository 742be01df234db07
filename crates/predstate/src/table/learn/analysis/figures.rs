//! The figures by which latent class models are compared.

use super::likelihood::{Maximum, Responses};
use crate::table::density::Density;
use crate::table::rows::{CodedRows, EMPTY};
use crate::table::{ClassCount, Nbe};

pub(super) fn of(responses: &Responses, maximum: &Maximum) -> ClassCount {
    let (Responses { rows, sparse, .. }, nbe) = (responses, &maximum.best.nbe);
    let (classes, size, log_likelihood) =
        (nbe.shares.len(), rows.total_weight(), maximum.log_likelihood);
    let parameters = nbe.parameters() + (classes - 1) * (rows.width - 1);
    let criterion = |price: f64| price * parameters as f64 - 2.0 * log_likelihood;
    let memberships = maximum.best.memberships(rows, sparse).0;
    let doubt =
        |row| memberships.row(row).iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum::<f64>();
    let doubt = rows.mean(&(0..rows.len()).map(doubt).collect::<Vec<_>>());
    let free_cells = rows.sizes.iter().map(|&size| size as f64).product::<f64>() - 1.0;
    let mut groups: Vec<_> = (0..rows.len()).map(|row| rows.key(row).1).collect();
    groups.sort_unstable();
    groups.dedup();
    let (g_squared, chi_squared) = discrepancies(rows, nbe).unzip();
    ClassCount {
        classes,
        parameters,
        log_likelihood,
        aic: criterion(2.0),
        bic: criterion(size.ln()),
        adjusted_bic: Some(criterion(((size + 2.0) / 24.0).ln())),
        g_squared,
        chi_squared,
        degrees_of_freedom: Some(free_cells - nbe.parameters() as f64)
            .filter(|free| free.is_finite()),
        identified: Some(parameters as f64 <= free_cells * groups.len() as f64),
        entropy: if classes > 1 { 1.0 - doubt / (classes as f64).ln() } else { 1.0 },
        starts: Some(maximum.starts),
        starts_at_best: Some(maximum.reached),
        ..ClassCount::default()
    }
}

/// `G² = 2·Σ o·ln(o/e)` and `χ² = Σ (o − e)²/e` over the cells, from the rows that have no empty one.
fn discrepancies(rows: &CodedRows, nbe: &Nbe) -> Option<(f64, f64)> {
    let complete = (0..rows.len()).filter(|&row| !rows.row(row).contains(&EMPTY));
    let cells = Some(rows.select(complete).coded().distinct().0).filter(|cells| cells.len() > 0)?;
    let (size, mut g_squared, mut squares) = (cells.total_weight(), 0.0, 0.0);
    for (&observed, score) in cells.weights.iter().zip(nbe.log_likelihoods(&cells)) {
        let ln_ratio = (observed / size).ln() - score;
        g_squared += 2.0 * observed * ln_ratio;
        squares += observed * ln_ratio.exp();
    }
    Some((f64::max(g_squared, 0.0), (squares - size).clamp(0.0, f64::MAX)))
}
