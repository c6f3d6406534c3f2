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
  virtual Schema schema() const = 0;
  virtual std::unique_ptr<Branch> branch(const std::string &name) = 0;
};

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

// A branch that decodes into buffers of its own.
template <class T>
class BufferedBranch : public Branch {
 protected:
  explicit BufferedBranch(std::optional<double> missing) : missing_(missing) {}

  void publish(Entry begin, Entry end) {
    if constexpr (std::is_floating_point_v<T>) {
      int non_finite = 0;
      for (T value : buffer) non_finite |= !(std::abs(value) <= std::numeric_limits<T>::max());
      met_non_finite |= non_finite;
      if (missing_) std::replace(buffer.begin(), buffer.end(), T(*missing_), T(NAN));
    }
    begin_ = begin, end_ = end, values_ = buffer.data(), offsets_ = offsets.data();
  }

  RVec<T> buffer;  // not std::vector, which packs bools into bits
  std::vector<std::uint32_t> offsets;

 private:
  std::optional<double> missing_;
};

}  // namespace hepsift
