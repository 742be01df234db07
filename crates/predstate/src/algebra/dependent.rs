//! Izadi and Precup's linearly dependent states: those whose transitions are the same combination
//! of other states' transitions under every action.

use std::fmt;

use serde::Serialize;

use super::basis::SpanBasis;
use super::closure::RANK_TOLERANCE;
use super::field::Field;
use super::linear::LinearModel;
use super::span::Span;
use super::sparse::gather;
use super::system::System;
use crate::{Progress, Result, limits};

/// A state that no test can tell from a combination of others.
#[derive(Clone, Debug, Serialize)]
pub struct DependentState {
    /// Its name.
    pub state: String,
    /// The other states, each with its coefficient.
    pub combination: Vec<(String, f64)>,
}

impl fmt::Display for DependentState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} =", self.state)?;
        for (k, (name, coefficient)) in self.combination.iter().enumerate() {
            f.write_str(if *coefficient < 0.0 {
                " − "
            } else if k > 0 {
                " + "
            } else {
                " "
            })?;
            match format!("{:.6}", coefficient.abs()).trim_end_matches('0').trim_end_matches('.') {
                "1" => f.write_str(name)?,
                "0" => write!(f, "{:.1e} × {name}", coefficient.abs())?,
                size => write!(f, "{size} × {name}")?,
            }
        }
        Ok(())
    }
}

/// The rank of `[T₁ … T_A]`, and the states that it does without.
pub(super) fn dependent_states(
    linear: &LinearModel,
    progress: &Progress,
) -> Result<(usize, Vec<DependentState>)> {
    let floats = &linear.floats;
    let exact = linear.exact.as_ref().map(|exact| columns(exact, progress)).transpose()?;
    let mut random = crate::random::stream(0, 1);
    let anything: Vec<f64> = (0..floats.size()).map(|_| f64::random(&mut random)).collect();
    let fits = |basis: &SpanBasis<f64>| {
        floats.operators.iter().all(|m| basis.distance(&m.times(&anything)) <= RANK_TOLERANCE)
    };
    let basis = match exact.as_ref().map(SpanBasis::fractions).filter(fits) {
        Some(fractions) => fractions,
        None => columns(floats, progress)?,
    };
    let dependent = (0..floats.size()).filter(|i| basis.kept.binary_search(i).is_err()).map(|i| {
        let term = |&(k, c): &(usize, f64)| (linear.labels[basis.kept[k]].clone(), c);
        let combination = basis.combinations[i].iter().map(term).collect();
        DependentState { state: linear.labels[i].clone(), combination }
    });
    Ok((exact.map_or(basis.rank(), |exact| exact.rank()), dependent.collect()))
}

/// The span of every operator's columns. Those of `T(a)·diag(O(a,o))` are multiples of `T(a)`'s.
fn columns<F: Field>(system: &System<F>, progress: &Progress) -> Result<SpanBasis<F>> {
    let mut span = Span::new(system.size());
    for operator in &system.operators {
        if span.is_full() {
            break;
        }
        for (_, column) in operator.transposed().rows() {
            if gather(column, span.probe()).magnitude() > RANK_TOLERANCE {
                limits::PARAMETERS.check_product(&[2, span.rank() + 1, system.size()])?;
                progress.report(
                    "finding dependent states",
                    span.rank() as f64 / system.size() as f64,
                )?;
                let mut dense = vec![F::ZERO; system.size()];
                column.iter().for_each(|&(i, value)| dense[i] = dense[i] + value);
                span.insert(&dense, RANK_TOLERANCE);
            }
        }
    }
    Ok(span.basis())
}
