// The sums over pairs of events that distance correlations need, for many sets of features at once.
#pragma once

#include <cstddef>

namespace hepsift {

constexpr int kCoalitions = 32, kTargets = 4;

// Matrices are row-major. a(k, l) is the distance between two events in a coalition's features.
template <class Real>
struct DistanceInput {
  const Real *features;      // one row per feature
  const bool *members;       // for each feature, which of the kCoalitions hold it
  const Real *targets;       // kTargets rows
  const Real *target_means;  // per target and event: its mean distance, less half the grand mean
  std::size_t width, events;
};

// Adds Σ_l a(k, l) to `row_sums[k][coalition]`, and to `products[target][coalition]` the sum over
// k < l of a(k, l) times the target's doubly centred distance.
template <class Real>
void distance_sums(const DistanceInput<Real> &input, double *row_sums, double *products);

}  // namespace hepsift
