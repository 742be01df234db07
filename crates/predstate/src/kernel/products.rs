use crate::Matrix;

/// `Σ a[i]·b[i]`.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `sum += factor·term`.
#[inline]
pub fn add_scaled(sum: &mut [f64], factor: f64, term: &[f64]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term);
}

/// Divides by the sum, unless it is 0, and returns the sum.
#[inline]
pub fn normalize(values: &mut [f64]) -> f64 {
    let total: f64 = values.iter().sum();
    if total != 0.0 {
        values.iter_mut().for_each(|value| *value /= total);
    }
    total
}

/// `out = vectorᵀ·matrix`.
pub fn vector_times_matrix(vector: &[f64], matrix: &Matrix, out: &mut [f64]) {
    out.fill(0.0);
    for (i, &factor) in vector.iter().enumerate() {
        add_scaled(out, factor, matrix.row(i));
    }
}

/// `out = matrix·vector`.
pub fn matrix_times_vector(matrix: &Matrix, vector: &[f64], out: &mut [f64]) {
    for (i, out) in out.iter_mut().enumerate() {
        *out = dot(matrix.row(i), vector);
    }
}
