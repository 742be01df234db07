use faer::Side;
use faer::linalg::solvers::Solve;

use crate::Matrix;

/// `A = U·diag(values)·Vᵀ`, with `min(rows, columns)` values, largest first.
#[derive(Clone, Debug)]
pub struct Svd {
    /// The left singular vectors, one a column.
    pub u: Matrix,
    /// The singular values.
    pub values: Vec<f64>,
    /// The right singular vectors, one a column.
    pub v: Matrix,
}

/// `A = V·diag(values)·Vᵀ` for a symmetric `A`, largest value first.
#[derive(Clone, Debug)]
pub struct SymmetricEigen {
    /// The eigenvalues.
    pub values: Vec<f64>,
    /// The eigenvectors, one a column.
    pub vectors: Matrix,
}

impl Matrix {
    /// The thin singular value decomposition; `None` if it does not converge, as with a NaN.
    pub fn svd(&self) -> Option<Svd> {
        let svd = self.to_faer().thin_svd().ok()?;
        Some(Svd {
            u: Self::from_faer(svd.U()),
            values: svd.S().column_vector().iter().copied().collect(),
            v: Self::from_faer(svd.V()),
        })
    }

    /// The eigendecomposition of a symmetric matrix; `None` if it does not converge.
    pub fn symmetric_eigen(&self) -> Option<SymmetricEigen> {
        let eigen = self.to_faer().self_adjoint_eigen(Side::Lower).ok()?;
        Some(SymmetricEigen {
            values: eigen.S().column_vector().iter().rev().copied().collect(),
            vectors: Self::from_faer(eigen.U().reverse_cols()),
        })
    }

    /// The eigenvalues of a square matrix as (real, imaginary), largest modulus first.
    pub fn eigenvalues(&self) -> Option<Vec<(f64, f64)>> {
        let values = self.to_faer().eigenvalues().ok()?;
        let mut values: Vec<_> = values.iter().map(|z| (z.re, z.im)).collect();
        values.sort_by(|a, b| b.0.hypot(b.1).total_cmp(&a.0.hypot(a.1)));
        Some(values)
    }

    /// The `X` of `A·X = B` for a square `A`, by LU with row pivots; `None` if it is not finite.
    pub fn solve(&self, right: &Self) -> Option<Self> {
        let solution = self.to_faer().partial_piv_lu().solve(right.to_faer());
        solution.is_all_finite().then(|| Self::from_faer(solution.as_ref()))
    }

    /// `A⁺`, leaving out singular values under `cutoff` times the largest.
    pub fn pseudo_inverse(&self, cutoff: f64) -> Option<Self> {
        let Svd { u, values, v } = self.svd()?;
        let kept = values.iter().take_while(|&&value| value > cutoff * values[0]).count();
        let scaled = |i, j| if j < kept { v[(i, j)] / values[j] } else { 0.0 };
        Some(Self::from_fn(v.rows(), v.columns(), scaled).times_transposed(&u))
    }

    /// The `Q` of a thin `A = Q·R`: orthonormal columns that span those of `A`.
    pub fn orthonormal_columns(&self) -> Self {
        Self::from_faer(self.to_faer().qr().compute_thin_Q().as_ref())
    }

    /// The columns in the order that pivoted QR takes them, each with the length of its residual.
    pub fn pivot_columns(&self) -> Vec<(usize, f64)> {
        let qr = self.to_faer().col_piv_qr();
        let (order, r) = (qr.P().arrays().0, qr.thin_R());
        (0..r.nrows()).map(|k| (order[k], r[(k, k)].abs())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(found: &[f64], expected: &[f64]) {
        assert_eq!(found.len(), expected.len());
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{found:?}");
    }

    #[test]
    fn spectra_match_closed_forms() {
        let symmetric = Matrix::new(2, 2, vec![2.0, 1.0, 1.0, 2.0]);
        assert_close(&symmetric.svd().unwrap().values, &[3.0, 1.0]);
        let eigen = symmetric.symmetric_eigen().unwrap();
        assert_close(&eigen.values, &[3.0, 1.0]);
        assert_close(&[eigen.vectors[(0, 0)]], &[eigen.vectors[(1, 0)]]);
        let (real, imaginary) =
            Matrix::new(2, 2, vec![0.0, -1.0, 1.0, 0.0]).eigenvalues().unwrap()[0];
        assert_close(&[real, imaginary.abs()], &[0.0, 1.0]);
    }

    #[test]
    fn inverses_undo_the_product() {
        let square = Matrix::new(2, 2, vec![0.0, 2.0, 4.0, 1.0]);
        assert_close(square.solve(&square).unwrap().values(), Matrix::identity(2).values());
        let tall = Matrix::new(3, 2, vec![1.0, 2.0, 0.0, 1.0, 3.0, 0.0]);
        let undone = tall.pseudo_inverse(1e-12).unwrap().times(&tall);
        assert_close(undone.values(), Matrix::identity(2).values());
    }

    #[test]
    fn pivoting_takes_the_longest_residual_first() {
        let matrix = Matrix::new(2, 3, vec![2.0, 0.0, 3.0, 0.0, 1.0, 0.0]);
        assert_eq!(matrix.pivot_columns(), [(2, 3.0), (1, 1.0)]);
    }
}
