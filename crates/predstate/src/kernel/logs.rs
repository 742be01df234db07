//! Steps on logarithms, for states that are too far behind the likeliest for an `f64` to hold.

/// The least product that is trusted: it is still a normal number, with all its digits.
pub(super) const LEAST_PRODUCT: f64 = 1e-300;
/// A sum above this has lost under one part in 10²⁰ to terms that underflowed.
pub(super) const LEAST_SUM: f64 = 1e-280;

/// Calls its argument with each `(row, column, value)` of a matrix.
pub(crate) type Entries<'a> = &'a dyn Fn(&mut dyn FnMut(usize, usize, f64));

/// The probability under which a state is faint: one more step could take it out of range.
/// A step multiplies it by one number from each of the `factors`.
pub(super) fn faint_bound(factors: &mut [&mut dyn Iterator<Item = &[f64]>]) -> f64 {
    let least = |values: &[f64]| {
        values
            .iter()
            .fold(1.0, |least, &value| if value > 0.0 && value < least { value } else { least })
    };
    factors.iter_mut().fold(LEAST_PRODUCT, |bound, own| bound / own.map(least).fold(1.0, f64::min))
}

/// Whether any state is possible, but under the bound.
#[inline(always)]
pub(super) fn any_faint(states: &[f64], bound: f64) -> bool {
    states.iter().fold(false, |any, &p| any | ((p > 0.0) & (p < bound)))
}

/// Turns the product `exp(logs)ᵀ·M` into its logarithms. Entries that are too small to trust are
/// summed again, from `logs`.
pub(super) fn log_product(product: &mut [f64], logs: &[f64], matrix: Entries) {
    let is_lost: Vec<bool> = product.iter().map(|&sum| sum < LEAST_SUM).collect();
    product
        .iter_mut()
        .for_each(|sum| *sum = if *sum < LEAST_SUM { f64::NEG_INFINITY } else { sum.ln() });
    if is_lost.contains(&true) {
        matrix(&mut |i, j, value| {
            if is_lost[j] && value > 0.0 && logs[i].is_finite() {
                let term = logs[i] + value.ln();
                product[j] = product[j].max(term) + (-(product[j] - term).abs()).exp().ln_1p();
            }
        });
    }
}

/// Subtracts `ln Σ exp(log)` from each, unless that is −∞, and returns it.
pub(super) fn normalize_logs(logs: &mut [f64]) -> f64 {
    let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if top == f64::NEG_INFINITY {
        return top;
    }
    let total = top + logs.iter().map(|log| (log - top).exp()).sum::<f64>().ln();
    logs.iter_mut().for_each(|log| *log -= total);
    total
}

/// What a belief over hidden states cannot hold in plain probabilities.
#[derive(Clone, Debug, Default)]
pub(crate) struct LogBelief {
    /// The belief's logarithms while some state is faint; otherwise empty.
    logs: Vec<f64>,
    /// The nats by which the steps so far were less likely than was returned for them.
    pub underflow: f64,
}

impl LogBelief {
    /// Whether the next step must be taken by [`condition`](Self::condition).
    #[inline]
    pub fn is_needed(&self, belief: &[f64], faint_bound: f64) -> bool {
        !self.logs.is_empty() || any_faint(belief, faint_bound)
    }

    /// `belief ← (beliefᵀ·M)∘emission / P`, given `moved = beliefᵀ·M`. Returns `P`, or 10⁻³⁰⁰ if it
    /// is less; what that leaves out counts as underflow if the step `is_charged`. An impossible
    /// step returns 0, and leaves the belief for the caller to set.
    #[cold]
    pub fn condition(
        &mut self,
        belief: &mut [f64],
        moved: &[f64],
        matrix: Entries,
        emission: &dyn Fn(usize) -> f64,
        faint_bound: f64,
        is_charged: bool,
    ) -> f64 {
        if self.logs.is_empty() {
            self.logs.extend(belief.iter().map(|p| p.ln()));
        }
        belief.copy_from_slice(moved);
        log_product(belief, &self.logs, matrix);
        for (j, (log, moved)) in self.logs.iter_mut().zip(&*belief).enumerate() {
            *log = moved + emission(j).ln();
        }
        let total = normalize_logs(&mut self.logs);
        belief.iter_mut().zip(&self.logs).for_each(|(p, log)| *p = log.exp());
        let bound = faint_bound.ln();
        if !self.logs.iter().any(|&log| log.is_finite() && log < bound) {
            self.logs.clear();
        }
        if total == f64::NEG_INFINITY {
            return 0.0;
        }
        if is_charged {
            self.underflow += (LEAST_PRODUCT.ln() - total).max(0.0);
        }
        total.exp().max(LEAST_PRODUCT)
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        size_of::<f64>() * self.logs.capacity()
    }
}
