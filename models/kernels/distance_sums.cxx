#include "distance_sums.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "processor.h"

namespace hepsift {
namespace {

// Sums within a tile of pairs are short enough for single precision, and stay in the first cache.
constexpr std::size_t kTile = 128;
// Two vectors of sums per target still fit in the registers.
constexpr int kVectors = 2;

// The vector lanes are the coalitions from `first` on. They share each pair's differences.
template <class Real, int kBytes>
[[gnu::always_inline]] inline void add_lanes(const DistanceInput<Real> &in, int first,
                                             double *row_sums, double *products) {
  typedef Real Vector __attribute__((vector_size(kBytes)));
  constexpr int kWide = kBytes / sizeof(Real), kLanes = kVectors * kWide;
  struct alignas(kBytes) Lanes {
    Vector of[kVectors];
  };
  const auto flush = [first](const Lanes &sums, double *totals) __attribute__((always_inline)) {
    HEPSIFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
      const Vector values = sums.of[v];
      for (int c = 0; c < kWide; ++c) totals[first + v * kWide + c] += values[c];
    }
  };

  std::vector<const Real *> in_all, in_some;
  std::vector<Lanes> holds;
  for (std::size_t feature = 0; feature < in.width; ++feature) {
    const bool *members = in.members + feature * kCoalitions + first;
    const auto count = std::count(members, members + kLanes, true);
    if (count == 0) continue;
    (count == kLanes ? in_all : in_some).push_back(in.features + feature * in.events);
    if (count < kLanes) std::copy_n(members, kLanes, (Real *)&holds.emplace_back());
  }
  std::vector<Real> own_squares(in_some.size() * kTile);

  for (std::size_t left = 0; left < in.events; left += kTile)
    for (std::size_t top = 0; top <= left; top += kTile) {
      const std::size_t columns = std::min(kTile, in.events - left);
      Lanes column_sums[kTile] = {};
      for (std::size_t k = top; k < std::min(top + kTile, in.events); ++k) {
        Real shared[kTile] = {}, centred[kTargets][kTile];
        for (const Real *x : in_all)
          for (std::size_t l = 0; l < columns; ++l)
            shared[l] += (x[left + l] - x[k]) * (x[left + l] - x[k]);
        for (std::size_t j = 0; j < in_some.size(); ++j) {
          const Real *x = in_some[j], own = x[k];
          for (std::size_t l = 0; l < columns; ++l)
            own_squares[j * kTile + l] = (x[left + l] - own) * (x[left + l] - own);
        }
        for (int t = 0; t < kTargets; ++t) {
          const Real *y = in.targets + t * in.events, *mean = in.target_means + t * in.events;
          for (std::size_t l = 0; l < columns; ++l)
            centred[t][l] = std::abs(y[left + l] - y[k]) - mean[left + l] - mean[k];
        }

        Lanes row = {}, product[kTargets] = {};
        for (std::size_t l = top == left ? k - top + 1 : 0; l < columns; ++l) {
          Vector squared[kVectors];
          HEPSIFT_UNROLLED for (int v = 0; v < kVectors; ++v) squared[v] = shared[l] - Vector{};
          for (std::size_t j = 0; j < holds.size(); ++j) {
            HEPSIFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
              squared[v] += holds[j].of[v] * own_squares[j * kTile + l];
            }
          }
          HEPSIFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
            Vector distance;
            HEPSIFT_UNROLLED for (int c = 0; c < kWide; ++c) distance[c] = std::sqrt(squared[v][c]);
            row.of[v] += distance;
            column_sums[l].of[v] += distance;
            HEPSIFT_UNROLLED for (int t = 0; t < kTargets; ++t) product[t].of[v] +=
                distance * centred[t][l];
          }
        }
        flush(row, row_sums + k * kCoalitions);
        HEPSIFT_UNROLLED for (int t = 0; t < kTargets; ++t)
            flush(product[t], products + t * kCoalitions);
      }
      for (std::size_t l = 0; l < columns; ++l)
        flush(column_sums[l], row_sums + (left + l) * kCoalitions);
    }
}

template <class Real, int kBytes>
[[gnu::always_inline]] inline void add_all(const DistanceInput<Real> &in, double *row_sums,
                                           double *products) {
  for (int first = 0; first < kCoalitions; first += kVectors * kBytes / sizeof(Real))
    add_lanes<Real, kBytes>(in, first, row_sums, products);
}

#if defined(__x86_64__)
template <class Real>
[[gnu::target("avx512f,fma,prefer-vector-width=512")]] void add_avx512(
    const DistanceInput<Real> &in, double *row_sums, double *products) {
  add_all<Real, 64>(in, row_sums, products);
}

template <class Real>
[[gnu::target("avx2,fma")]] void add_avx2(const DistanceInput<Real> &in, double *row_sums,
                                          double *products) {
  add_all<Real, 32>(in, row_sums, products);
}
#endif

}  // namespace

template <class Real>
void distance_sums(const DistanceInput<Real> &input, double *row_sums, double *products) {
#if defined(__x86_64__)
  const int bits = vector_bits();
  if (bits >= 512) return add_avx512(input, row_sums, products);
  if (bits >= 256) return add_avx2(input, row_sums, products);
#endif
  add_all<Real, 16>(input, row_sums, products);
}

template void distance_sums(const DistanceInput<float> &, double *, double *);
template void distance_sums(const DistanceInput<double> &, double *, double *);

}  // namespace hepsift
