#include <gtest/gtest.h>

#include <Eigen/Eigenvalues>
#include <random>

#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/reservoir/eigenvalues.h"
#include "models/reservoir/factorize.h"

namespace modelkeep::testing {
namespace {

reservoir::Matrix random_square(std::size_t side, double density, std::mt19937& random) {
  reservoir::Matrix square(side, side);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (double& value : square.values()) value = std::abs(uniform(random)) < density ? uniform(random) : 0;
  return square;
}

TEST(SpectralRadius, AgreesWithEigen) {
  std::mt19937 random(1);
  for (std::size_t side = 1; side <= 40; ++side) {
    const reservoir::Matrix square = random_square(side, side < 20 ? 1 : 0.2, random);
    const auto size = static_cast<Eigen::Index>(side);
    const Eigen::MatrixXd copy = Eigen::Map<const Eigen::MatrixXd>(square.values().data(), size, size);
    EXPECT_NEAR(reservoir::largest_eigenvalue_modulus(square), copy.eigenvalues().cwiseAbs().maxCoeff(),
                1e-11)
        << side;
  }
}

TEST(SpectralRadius, OfARingAndOfNoConnections) {
  for (std::size_t side = 1; side <= 30; ++side) {
    reservoir::Matrix ring(side, side);
    EXPECT_EQ(reservoir::largest_eigenvalue_modulus(ring), 0);
    for (std::size_t i = 0; i < side; ++i) ring.row(i)[(i + 1) % side] = 0.5;
    EXPECT_NEAR(reservoir::largest_eigenvalue_modulus(ring), 0.5, 1e-13) << side;
  }
}

TEST(SymmetricSystem, IsSolvedAcrossPanelsAndWhenSingular) {
  constexpr std::size_t side = 600;
  constexpr std::size_t unused = 300;
  std::mt19937 random(2);
  for (const bool singular : {false, true}) {
    reservoir::Matrix system = random_square(side, 1, random);
    system.add_to_diagonal(50);
    for (std::size_t i = 0; singular && i < side; ++i) system.row(i)[unused] = system.row(unused)[i] = 0;
    reservoir::Matrix full = system;
    full.mirror();
    reservoir::Matrix sides(1, side);
    for (std::size_t i = 0; i < side * side; ++i)
      sides.values()[i / side] += full.values()[i] * static_cast<double>(i % side);
    reservoir::solve_symmetric(system, 0, sides);
    for (std::size_t i = 0; i < side; ++i)
      ASSERT_NEAR(sides.values()[i], singular && i == unused ? 0 : static_cast<double>(i), 1e-9) << i;
  }
}

TEST(Factorisations, CanBeCancelledHalfWay) {
  std::mt19937 random(3);
  int polls_left = 0;
  const WorkOptions work{.should_stop = [&] { return --polls_left < 0; }};
  const WorkScope scope(work);
  for (const int polls : {20, 70}) {  // In the reduction, and in the sweeps.
    polls_left = polls;
    EXPECT_THROW((void)reservoir::largest_eigenvalue_modulus(random_square(50, 1, random)), Cancelled);
  }
  for (const double shift : {50, 0}) {  // Positive definite, and not.
    polls_left = 1;
    reservoir::Matrix sides(1, 600);
    EXPECT_THROW(reservoir::solve_symmetric(random_square(600, 1, random), shift, sides), Cancelled);
  }
}

}  // namespace
}  // namespace modelkeep::testing
