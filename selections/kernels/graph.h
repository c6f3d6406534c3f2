// The RDataFrame graph of a selection. It is built from typed callables, so nothing is jitted.
#pragma once

#include <ROOT/RDataFrame.hxx>

#include "source.h"

namespace hepsift {

// A filter's boolean column, its name in reports, and any column that is the weight from there on.
using Cuts = std::vector<std::tuple<std::string, std::string, std::string>>;

// Each histogram's bin edges.
using Axes = std::vector<std::vector<double>>;
// For each bin of every histogram, with underflow, overflow and missing values: Σw, then Σw².
using Sums = std::vector<double>;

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
  std::vector<Tally> tallies;    // before any cut, then after each
  std::vector<Rows> rows;        // nominal, then for each variation
  std::vector<Sums> histograms;  // nominal, for each variation, then for each factor
  std::set<std::string> non_finite_branches;
};

// Reads the columns `hepsift_generator_weight`, `hepsift_key` and `hepsift_row`. Variations need
// `hepsift_weight` and `hepsift_varied_row`, and histograms `hepsift_fills` and `hepsift_factors`.
Selected select_events(Plan plan, FileRange range, const Cuts &cuts, const Axes &axes);

ROOT::RDF::RNode selection_frame(Plan plan, std::vector<FileRange> ranges, const Cuts &cuts);

}  // namespace hepsift
