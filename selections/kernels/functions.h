// What expressions call. These replace ROOT's and C++'s versions wherever those return a
// plausible number for a mistake. The texts of the static assertions are shown to users.
#pragma once

#include <Math/Vector4D.h>
#include <TMath.h>
#include <vdt/sincos.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "event.h"
#include "folds.h"

namespace hepsift {

template <class T>
struct ItemOf {
  using type = T;
};
template <class T>
struct ItemOf<RVec<T>> {
  using type = T;
};
template <class T>
using Item = typename ItemOf<T>::type;
template <class T>
constexpr bool is_list = !std::is_same_v<T, Item<T>>;

template <class T>
bool as_condition(const T &value) {
  static_assert(!is_list<T>,
                "this gives one value per object, but a single true or false is needed. "
                "Use Any(...), All(...) or an index; in an object's `select`, use bare "
                "field names such as pt");
  static_assert(std::is_integral_v<T>, "this is not a condition. Compare it with something");
  return value;
}

// An operand of &&, || or !, which also combine masks.
template <class T>
const T &as_truth(const T &value) {
  static_assert(std::is_integral_v<Item<T>>, "this is not a condition. Compare it with something");
  return value;
}

// A table's columns have no types, so there a flag is known only by its values.
namespace untyped {
inline bool as_condition(double value) {
  if (value != 0 && value != 1)
    throw std::runtime_error("this is not a condition. Compare it with something");
  return value;
}
inline bool as_truth(double value) { return as_condition(value); }
}  // namespace untyped

template <class T>
double as_number(const T &value) {
  static_assert(!is_list<T>,
                "this gives one value per object, but a single number is needed. "
                "Use an index, Sum(...) or Max(...)");
  static_assert(std::is_arithmetic_v<T>, "this is not a number");
  return value;
}

template <class T>
double as_weight(const T &value) {
  if (!std::isfinite(as_number(value)))
    throw std::runtime_error("the weight is missing or not finite");
  return as_number(value);
}

// Appends a list of weights to a row, after its length.
inline RVec<double> with_weights(RVec<double> row, const RVec<double> &weights) {
  row.push_back(weights.size());
  for (double weight : weights) row.push_back(weight);
  return row;
}

template <class T>
RVec<double> as_weights(const T &weights) {
  static_assert(is_list<T>,
                "this is one number, but an array of weights is needed. For single weights write "
                "{up: ..., down: ...} or a list");
  RVec<double> checked;
  for (auto weight : weights) checked.push_back(as_weight(weight));
  return checked;
}

// Appends a triple for a number, or for each item of a list.
template <class T>
void add_fills(RVec<double> &fills, int histogram, const T &values, double weight) {
  static_assert(std::is_arithmetic_v<Item<T>>, "this is neither a number nor a list of numbers");
  if constexpr (is_list<T>)
    for (auto value : values) add_fills(fills, histogram, value, weight);
  else
    for (double part : {double(histogram), double(values), weight}) fills.push_back(part);
}

// `bounds` holds, in order, the first block of each certified range and the one after its last.
template <std::size_t N>
bool is_certified(const long long (&bounds)[N], long long run, long long block) {
  return (std::upper_bound(bounds, bounds + N, run << 32 | block) - bounds) % 2;
}

template <class T>
std::uint64_t as_key(const T &value) {
  const double number = as_number(value);
  if constexpr (std::is_integral_v<T>) {
    return value;
  } else {
    if (!(number == std::floor(number) && std::abs(number) < 0x1p63))
      throw std::runtime_error("an event key must be a whole number");
    return static_cast<long long>(number);
  }
}

template <class T>
std::uint64_t hash_with(std::uint64_t hash, const T &value) {
  if constexpr (std::is_arithmetic_v<T>)
    return mix(hash ^ (value == value ? std::bit_cast<std::uint64_t>(double(value)) : 1));
  else
    for (auto item : value) hash = hash_with(hash, item);
  return hash;
}

template <class... Values>
std::uint64_t hash_of(const Values &...values) {
  std::uint64_t hash = 0;
  ((hash = hash_with(hash, values)), ...);
  return hash;
}

template <class A, class B>
auto divide(const A &a, const B &b) {
  static_assert(
      !std::is_integral_v<Item<A>> || !std::is_integral_v<Item<B>>,
      "dividing one integer by another drops the remainder. Write 2.0 for 2, or 1.0 * n / m; "
      "for the whole part use floor(1.0 * n / m)");
  return a / b;
}

template <class A, class B>
auto modulo(const A &a, const B &b) {
  if constexpr (std::is_integral_v<Item<A>> && std::is_integral_v<Item<B>>) {
    bool by_zero;
    if constexpr (is_list<B>)
      by_zero = ROOT::VecOps::Any(b == 0);
    else
      by_zero = b == 0;
    if (by_zero) throw std::runtime_error("division by zero");
    return a % b;
  } else {
    using std::fmod;
    return fmod(a, b);
  }
}

[[noreturn]] inline void out_of_range(long long index, std::size_t size) {
  throw std::runtime_error("index " + std::to_string(index) + " is out of range for a list of " +
                           std::to_string(size) +
                           ". Cut on the count first, or give a default: "
                           "at(list, index, default)");
}

template <class List, class Index>
auto at(const List &list, const Index &index) {
  static_assert(!std::is_arithmetic_v<List>, "this indexes a single number, not a list");
  static_assert(std::is_integral_v<Item<Index>>, "an index must be an integer or a mask");
  if constexpr (is_list<Index>) {
    return list[index];
  } else {
    if (std::size_t(index) >= list.size()) [[unlikely]]
      out_of_range(index, list.size());
    return list[index];
  }
}

template <class T, class Default>
std::common_type_t<T, Default> at(const RVec<T> &list, long long index, Default fallback) {
  if (std::size_t(index) >= list.size()) return fallback;
  return list[index];
}

template <class List>
long long size(const List &list) {
  static_assert(!std::is_arithmetic_v<List>, "a single number has no size");
  return list.size();
}
template <class List>
auto front(const List &list) {
  return at(list, 0);
}
template <class List>
auto back(const List &list) {
  return at(list, size(list) - 1);
}

template <class T, class Index>
RVec<T> Take(const RVec<T> &list, const RVec<Index> &indices) {
  RVec<T> taken;
  for (auto index : indices) taken.push_back(at(list, index));
  return taken;
}
template <class T>
RVec<T> Take(const RVec<T> &list, int count) {
  return ROOT::VecOps::Take(list, count);
}
template <class T, class Default>
RVec<T> Take(const RVec<T> &list, int count, Default fallback) {
  return ROOT::VecOps::Take(list, count, T(fallback));
}

template <class T>
auto Sum(const RVec<T> &list) {
  std::conditional_t<std::is_integral_v<T>, long long,
                     std::conditional_t<std::is_floating_point_v<T>, double, T>>
      total{};
  for (const auto &item : list) total += item;
  return total;
}
template <class T, class Start>
auto Sum(const RVec<T> &list, Start start) {
  return start + hepsift::Sum(list);
}

template <class T>
const RVec<T> &not_empty(const RVec<T> &list, const std::string &function) {
  if (list.empty())
    throw std::runtime_error(function +
                             " of an empty list. Cut on the count first, or write "
                             "n > 0 ? " +
                             function + "(list) : default");
  return list;
}
template <class T>
long long ArgMax(const RVec<T> &list) {
  return ROOT::VecOps::ArgMax(not_empty(list, "ArgMax"));
}
template <class T>
long long ArgMin(const RVec<T> &list) {
  return ROOT::VecOps::ArgMin(not_empty(list, "ArgMin"));
}
template <class T>
T Max(const RVec<T> &list) {
  return ROOT::VecOps::Max(not_empty(list, "Max"));
}
template <class T>
T Min(const RVec<T> &list) {
  return ROOT::VecOps::Min(not_empty(list, "Min"));
}
template <class T>
double Mean(const RVec<T> &list) {
  return 1.0 * hepsift::Sum(not_empty(list, "Mean")) / list.size();
}

// Unlike std's, these take mixed types, and a missing value stays missing.
template <class A, class B>
std::common_type_t<A, B> min(A a, B b) {
  return b < a || b != b ? b : a;
}
template <class A, class B>
std::common_type_t<A, B> max(A a, B b) {
  return b > a || b != b ? b : a;
}

using FourVector = ROOT::Math::PtEtaPhiMVector;

inline FourVector four_vector(double pt, double eta, double phi, double mass) {
  return {pt, eta, phi, mass};
}

inline double delta_phi(double a, double b) {
  const double apart = std::abs(a - b);
  if (apart > 3 * M_PI) [[unlikely]]
    return std::abs(std::remainder(apart, 2 * M_PI));
  return std::min(apart, std::abs(2 * M_PI - apart));
}
inline double delta_phi(const FourVector &a, const FourVector &b) {
  return delta_phi(a.Phi(), b.Phi());
}
inline double delta_r(const FourVector &a, const FourVector &b) {
  return std::hypot(a.Eta() - b.Eta(), delta_phi(a, b));
}
inline double mt(const FourVector &a, const FourVector &b) {
  return std::sqrt(2 * a.Pt() * b.Pt() * (1 - std::cos(delta_phi(a, b))));
}

// For the mass and pT of a sum. Each sum of FourVectors would go to these coordinates and back.
struct Momentum {
  double x, y, z, energy;

  static Momentum of(double pt, double eta, double phi, double mass) {
    const double growth = std::exp(eta), z = pt * (growth - 1 / growth) / 2;
    const double squared = pt * pt + z * z + mass * std::abs(mass);
    double sine, cosine;
    vdt::fast_sincos(phi, sine, cosine);
    return {pt * cosine, pt * sine, z, std::sqrt(squared < 0 ? 0 : squared)};
  }
  Momentum operator+(const Momentum &p) const {
    return {x + p.x, y + p.y, z + p.z, energy + p.energy};
  }
};

inline double mass(const Momentum &p) {
  const double squared = p.energy * p.energy - p.x * p.x - p.y * p.y - p.z * p.z;
  return std::copysign(std::sqrt(std::abs(squared)), squared);
}
inline double pt(const Momentum &p) { return std::sqrt(p.x * p.x + p.y * p.y); }
inline double mass(const FourVector &p) { return p.M(); }
inline double pt(const FourVector &p) { return p.Pt(); }
inline double eta(const FourVector &p) { return p.Eta(); }
inline double phi(const FourVector &p) { return p.Phi(); }

}  // namespace hepsift
