#include "support/linalg.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <algorithm>
#include <numeric>

namespace acflow {
namespace {

bool comes_first(std::complex<double> a, std::complex<double> b) {
  return a.real() != b.real() ? a.real() > b.real() : a.imag() > b.imag();
}

/// Diagonal powers of two d for which d^-1 a d has rows and columns of like size (Parlett and Reinsch).
/// Without them, the slow eigenvalues of a stiff Jacobian drown in the rounding of the fast ones.
Vector balance(Matrix& a) {
  Vector scale = Vector::Ones(a.rows());
  for (int pass = 0, changed = 1; changed != 0 && pass < 8; ++pass) {
    changed = 0;
    for (Eigen::Index i = 0; i < a.rows(); ++i) {
      const double column = a.col(i).lpNorm<1>() - std::abs(a(i, i));
      const double row = a.row(i).lpNorm<1>() - std::abs(a(i, i));
      if (!(column > 0 && row > 0 && std::isfinite(column + row))) continue;
      const int exponent = std::clamp((std::ilogb(row) - std::ilogb(column)) / 2, -8, 8);
      if (std::abs(exponent) < 2) continue;
      const double factor = std::ldexp(1.0, exponent);
      a.col(i) *= factor;
      a.row(i) /= factor;
      scale[i] *= factor;
      changed = 1;
    }
  }
  return scale;
}

}  // namespace

Matrix solve(const Matrix& a, const Matrix& b) { return Eigen::PartialPivLU<Matrix>(a).solve(b); }

Matrix least_squares(const Matrix& a, const Matrix& b, double threshold) {
  Eigen::CompleteOrthogonalDecomposition<Matrix> decomposition(a.rows(), a.cols());
  decomposition.setThreshold(threshold);
  return decomposition.compute(a).solve(b);
}

std::vector<std::complex<double>> eigenvalues(const Matrix& a) {
  if (a.size() == 0) return {};
  Matrix balanced = a;
  balance(balanced);
  const Eigen::EigenSolver<Matrix> solver(balanced, false);
  std::vector<std::complex<double>> values(solver.eigenvalues().begin(), solver.eigenvalues().end());
  if (solver.info() != Eigen::Success) std::ranges::fill(values, std::nan(""));
  std::ranges::stable_sort(values, comes_first);
  return values;
}

EigenSystem eigen_system(const Matrix& a) {
  Matrix balanced = a;
  const Vector scale = balance(balanced);
  const Eigen::EigenSolver<Matrix> solver(balanced);
  const Eigen::MatrixXcd vectors = solver.eigenvectors();
  std::vector<int> order(a.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, comes_first, [&](int i) { return solver.eigenvalues()[i]; });
  EigenSystem system{.vectors = vectors};
  for (Eigen::Index i = 0; i < a.rows(); ++i) {
    system.values.push_back(solver.eigenvalues()[order[i]]);
    system.vectors.col(i) = (scale.asDiagonal() * vectors.col(order[i])).normalized();
  }
  return system;
}

SingularSystem singular_system(const Matrix& a) {
  const Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner> svd(triangular_factor(a), Eigen::ComputeFullV);
  return {svd.singularValues().head(std::min(a.rows(), a.cols())), svd.matrixV()};
}

Matrix null_space(const Matrix& a, double threshold) {
  const Eigen::ColPivHouseholderQR<Matrix> rows(Matrix(a.transpose()));
  const auto rank = (rows.matrixQR().diagonal().array().abs() > threshold).count();
  return Matrix(rows.householderQ()).rightCols(a.cols() - rank);
}

std::optional<Matrix> cholesky(const Matrix& a) {
  const Eigen::LLT<Matrix> factor(a);
  if (factor.info() != Eigen::Success || !a.allFinite()) return std::nullopt;
  return Matrix(factor.matrixU());
}

Matrix triangular_factor(const Matrix& a) {
  Matrix padded = Matrix::Zero(std::max(a.rows(), a.cols()), a.cols());
  padded.topRows(a.rows()) = a;
  return Eigen::HouseholderQR<Matrix>(padded).matrixQR().topRows(a.cols()).triangularView<Eigen::Upper>();
}

// Smith's iteration: a Cayley transform turns the equation into p = s^T p s + c, whose series doubles each
// pass.
Matrix solve_lyapunov(const Matrix& a, const Matrix& q) {
  const Matrix identity = Matrix::Identity(a.rows(), a.cols());
  const double shift = std::sqrt(a.norm() / solve(a, identity).norm());
  const Matrix inverse = solve(shift * identity - a, identity);
  Matrix step = 2 * shift * inverse - identity;
  const Matrix transposed = inverse.transpose();
  Matrix p = 2 * shift * (transposed * q) * inverse;
  for (int pass = 0; pass < 64 && step.norm() > 1e-7; ++pass) {
    const Matrix left = step.transpose();
    p += Matrix(left * p) * step;
    step = Matrix(step * step);
  }
  return (p + p.transpose()) / 2;
}

}  // namespace acflow
