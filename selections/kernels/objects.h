// Object selection, overlap removal and candidates. A collection is a list of indices into the
// input's arrays, by falling pT, and a field is a function of the event and such an index.
#pragma once

#include <array>
#include <ranges>
#include <span>
#include <tuple>

#include "functions.h"

namespace hepsift {

using Indices = std::span<const int>;

// Insertion sort: it is stable, and inputs are short and mostly in order already.
template <auto passes, auto pt, class Range>
Indices select_among(Event &event, const Range &among) {
  int *sorted = event.room_for_indices(among.size());
  std::size_t count = 0;
  for (int index : among) {
    sorted[count] = index;
    count += passes(event, index);
  }
  for (std::size_t next = 1; next < count; ++next)
    for (auto i = next; i > 0 && pt(event, sorted[i - 1]) < pt(event, sorted[i]); --i)
      std::swap(sorted[i - 1], sorted[i]);
  return {sorted, count};
}

template <auto passes, auto pt>
Indices select_objects(Event &event, long long count) {
  return select_among<passes, pt>(event, std::views::iota(0, int(count)));
}

template <auto passes, auto pt>
Indices select_objects(Event &event, Indices parent) {
  return select_among<passes, pt>(event, parent);
}

// An object merged from `Parts` others has the index `its index there * Parts + which of them`.
template <auto identity, class... Parts>
Indices merge(Event &event, Parts... parts) {
  int *merged = event.room_for_indices((parts.size() + ...)), *end = merged;
  int position = 0;
  for (Indices part : {parts...}) {
    for (int index : part) {
      const int own = index * sizeof...(Parts) + position;
      const auto is_same = [&](int other) {
        return identity(event, other) == identity(event, own);
      };
      if (std::none_of(merged, end, is_same)) *end++ = own;
    }
    ++position;
  }
  return {merged, end};
}

template <auto objects, auto eta, auto phi, auto rivals, auto rival_eta, auto rival_phi>
Indices remove_overlap(Event &event, double delta_r) {
  const Indices contested = objects(event);
  if (contested.empty()) return {};
  const Indices others = rivals(event);
  if (others.empty()) return contested;
  int *survivors = event.room_for_indices(contested.size());
  std::size_t count = 0;
  for (int index : contested) {
    const double own_eta = eta(event, index), own_phi = phi(event, index);
    bool overlaps = false;
    for (int other : others) {
      const double d_eta = own_eta - rival_eta(event, other),
                   d_phi = delta_phi(own_phi, rival_phi(event, other));
      overlaps |= d_eta * d_eta + d_phi * d_phi < delta_r * delta_r;
    }
    survivors[count] = index;
    count += !overlaps;
  }
  return {survivors, count};
}

template <auto field>
auto gather(Event &event, Indices indices) {
  RVec<decltype(field(event, 0))> values;
  for (int index : indices) values.push_back(field(event, index));
  return values;
}

// Missing momentum, less what a variation adds to the transverse momenta of a collection.
template <auto pt, auto phi, auto nominal_pt, auto nominal_phi>
FourVector rebalanced(Event &event, const FourVector &missing, long long count) {
  double x = 0, y = 0;
  for (int i = 0; i < count; ++i) {
    const double now = pt(event, i), angle = phi(event, i);
    const double before = nominal_pt(event, i), angle_before = nominal_phi(event, i);
    if (now == before && angle == angle_before) continue;
    x += now * std::cos(angle) - before * std::cos(angle_before);
    y += now * std::sin(angle) - before * std::sin(angle_before);
  }
  if (x == 0 && y == 0) return missing;
  x = missing.Px() - x, y = missing.Py() - y;
  return {std::hypot(x, y), 0, std::atan2(y, x), 0};
}

template <std::size_t N>
using Picks = std::array<int, N>;

template <std::size_t N>
struct Candidate {
  bool found = false;
  Picks<N> picks{};

  const Picks<N> &require(const char *name) const {
    if (!found)
      throw std::runtime_error(std::string("this event has no candidate '") + name +
                               "'. Cut on has_" + name + " first");
    return picks;
  }
};

// `identity` is equal for the same particle, through whichever object it is reached.
template <auto identity>
struct Pool {
  Indices objects;
  static long long identity_of(Event &event, int index) { return identity(event, index); }
};

constexpr double kMostCombinations = 1e8;

// `where(event, picks, depth)` tests what can be decided once the pick at `depth` is made.
template <auto where, auto cost, class... Pools>
struct Search {
  static constexpr std::size_t N = sizeof...(Pools);
  Event &event;
  std::tuple<Pools...> pools;
  std::initializer_list<long long> without;
  Candidate<N> best{};
  double least = 0;
  Picks<N> picks{};
  std::array<long long, N> identities{};

  // True when there is no need to go on.
  template <std::size_t kDepth>
  bool from() {
    const auto &pool = std::get<kDepth>(pools);
    for (int index : pool.objects) {
      const long long identity = identities[kDepth] = pool.identity_of(event, index);
      bool taken = false;
      for (long long other : without) taken |= other == identity;
      for (std::size_t earlier = 0; earlier < kDepth; ++earlier)
        taken |= identities[earlier] == identity;
      picks[kDepth] = index;
      if (taken || !where(event, picks, kDepth)) continue;
      if constexpr (kDepth + 1 < N) {
        if (from<kDepth + 1>()) return true;
      } else if constexpr (std::is_null_pointer_v<decltype(cost)>) {
        best = {true, picks};
        return true;
      } else {
        const double value = cost(event, picks);
        if (!best.found || value < least || (std::isnan(least) && !std::isnan(value)))
          best = {true, picks}, least = value;
      }
    }
    return false;
  }
};

// The first combination that passes `where`; with `cost`, the passing one that costs least.
template <auto where, auto cost, class... Pools>
auto find_candidate(Event &event, std::initializer_list<long long> without, Pools... pools) {
  if ((1.0 * ... * pools.objects.size()) > kMostCombinations)
    throw std::runtime_error("more than 100 million combinations. Select fewer objects");
  Search<where, cost, Pools...> search{event, {pools...}, without};
  search.template from<0>();
  return search.best;
}

}  // namespace hepsift
