// The RDataFrame graph of a selection. It is built from typed callables, so nothing is jitted.
#pragma once

#include <ROOT/RDataFrame.hxx>

#include "source.h"

namespace hepsift {

// A filter's boolean column, and its name in reports.
using Cuts = std::vector<std::pair<std::string, std::string>>;

struct Tally {
  long long events = 0;
  double weights = 0, squares = 0;
};

struct Rows {
  std::vector<std::uint64_t> keys;
  std::vector<double> weights, values;  // `values` holds one row per event

  template <class Row>
  void add(std::uint64_t key, double weight, const Row &row) {
    keys.push_back(key);
    weights.push_back(weight);
    values.insert(values.end(), row.begin(), row.end());
  }
};

struct Selected {
  std::vector<Tally> tallies;  // before any cut, then after each
  std::vector<Rows> rows;      // nominal, then for each variation
  std::set<std::string> non_finite_branches;
};

// Reads the columns `hepsift_weight`, `hepsift_key` and `hepsift_row`; for variations,
// `hepsift_varied_row`.
Selected select_events(Plan plan, FileRange range, const Cuts &cuts);

ROOT::RDF::RNode selection_frame(Plan plan, std::vector<FileRange> ranges, const Cuts &cuts);

}  // namespace hepsift
