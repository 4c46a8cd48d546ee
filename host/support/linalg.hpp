// Dense decompositions. They are instantiated once, in linalg.cpp, because each costs seconds to compile.
#pragma once

#include <Eigen/Core>
#include <complex>
#include <optional>
#include <vector>

namespace acflow {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

/// Solves a x = b by LU with partial pivoting. A singular matrix gives entries that are not finite.
Matrix solve(const Matrix& a, const Matrix& b);

/// The shortest x that minimises |a x - b|. Directions weaker than `threshold` times the strongest count as
/// null.
Matrix least_squares(const Matrix& a, const Matrix& b, double threshold = 1e-11);

/// Largest real part first; of a conjugate pair, the positive imaginary part first.
std::vector<std::complex<double>> eigenvalues(const Matrix& a);

struct EigenSystem {
  std::vector<std::complex<double>> values;  ///< in the order of eigenvalues()
  Eigen::MatrixXcd vectors;                  ///< a column for each
};
EigenSystem eigen_system(const Matrix& a);

struct SingularSystem {
  Vector values;  ///< largest first
  Matrix right;   ///< a full orthonormal basis, a column for each value and then the rest of the null space
};
SingularSystem singular_system(const Matrix& a);

/// An orthonormal basis, a column each, of the directions that `a` maps to less than about `threshold`.
Matrix null_space(const Matrix& a, double threshold);

/// The upper triangular u with u^T u = a, if a is positive definite.
std::optional<Matrix> cholesky(const Matrix& a);

/// A square, upper triangular u with |u x| = |a x| for all x.
Matrix triangular_factor(const Matrix& a);

/// The p with a^T p + p a = -q, for an `a` whose eigenvalues all have negative real parts.
Matrix solve_lyapunov(const Matrix& a, const Matrix& q);

}  // namespace acflow
