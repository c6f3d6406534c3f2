// One file of events, whatever its format.
#pragma once

#include <cmath>
#include <limits>
#include <map>
#include <optional>

#include "event.h"

namespace hepsift {

// Branch name to type: numpy's name or "text", with "[]" for arrays; "?..." if it is unreadable.
using Schema = std::map<std::string, std::string>;

class Input {
 public:
  virtual ~Input() = default;
  virtual Entry entries() const = 0;
  // The entries at which every branch starts a new block, if the format has such.
  virtual std::vector<Entry> clusters() const { return {}; }
  virtual Schema schema() const = 0;
  virtual std::unique_ptr<Branch> branch(const std::string &name) = 0;
};

// Has ROOT look up the classes of a file and a tree, which is most of the cost of a first one.
void warm_up();

// The names of a ROOT file's TTrees and RNTuples, with their classes.
std::map<std::string, std::string> list_trees(const std::string &path);

// Floating-point values equal to `missing` are read as NaN.
std::unique_ptr<Input> open_tree(const std::string &path, const std::string &name,
                                 std::optional<double> missing);
std::unique_ptr<Input> open_ntuple(const std::string &path, const std::string &name,
                                   std::optional<double> missing);

// The branches of the first input, then those of its friends that have new names. The flags in
// `absent`, which this file lacks, read as false.
std::unique_ptr<Input> join_inputs(std::vector<std::unique_ptr<Input>> inputs,
                                   std::vector<std::string> absent);

struct Table {
  Entry rows = 0;
  std::map<std::string, std::vector<double>> numbers;
  std::map<std::string, std::vector<long long>> integers;
  std::map<std::string, std::vector<std::string>> texts;
};
std::unique_ptr<Input> open_table(std::shared_ptr<const Table> table);

#ifdef __x86_64__
#define HEPSIFT_VECTORISED [[gnu::target_clones("avx2", "default")]]
#else
#define HEPSIFT_VECTORISED
#endif

template <class T>
HEPSIFT_VECTORISED bool any_non_finite(const T *values, std::size_t count) {
  int found = 0;
  for (std::size_t i = 0; i < count; ++i)
    found |= !(std::abs(values[i]) <= std::numeric_limits<T>::max());
  return found;
}

// A branch of a file, whose numbers are checked as they are read.
template <class T>
class CheckedBranch : public Branch {
 protected:
  explicit CheckedBranch(std::optional<double> missing) : missing_(missing) {}

  void publish(Entry begin, Entry end, T *values, std::size_t count, const std::uint32_t *offsets) {
    if constexpr (std::is_floating_point_v<T>) {
      met_non_finite = met_non_finite || any_non_finite(values, count);
      if (missing_) std::replace(values, values + count, T(*missing_), T(NAN));
    }
    begin_ = begin, end_ = end, values_ = values, offsets_ = offsets;
  }

 private:
  std::optional<double> missing_;
};

}  // namespace hepsift
