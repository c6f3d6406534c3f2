#include "graph.h"

#include <ROOT/RDFHelpers.hxx>
#include <bit>
#include <optional>
#include <span>

namespace hepsift {
namespace {

using Reader = std::unique_ptr<ROOT::Detail::RDF::RColumnReaderBase>;

// The graph's branch for variations. It reads the source's columns with the event switched over.
class VariedSelection {
 public:
  VariedSelection(ROOT::RDF::RNode node, Source &source, const Cuts &cuts, int variations)
      : source_(source),
        key_(source.GetColumnReaders(0, "hepsift_key", typeid(std::uint64_t))),
        weight_(source.GetColumnReaders(0, "hepsift_weight", typeid(double))),
        row_(source.GetColumnReaders(0, "hepsift_varied_row", typeid(RVec<double>))) {
    for (const auto &cut : cuts)
      cuts_.push_back(source.GetColumnReaders(0, std::get<0>(cut), typeid(bool)));
    const auto numbers = ROOT::VecOps::Range(1, variations + 1, 1);
    taken_.emplace(ROOT::RDF::Experimental::VariationsFor(
        node.Filter([this] { return can_pass(); })
            .Define("variation", [] { return 0; })
            .Vary(
                "variation", [numbers] { return RVec<int>(numbers); }, {}, variations)
            .Define("packed", [this](int variation) { return packed(variation); }, {"variation"})
            .Filter([](const Packed &row) { return !row.empty(); }, {"packed"})
            .Take<Packed>("packed")));
  }

  Rows rows(int variation) {
    Rows rows;
    for (const auto &row : (*taken_)["variation:" + std::to_string(variation - 1)])
      rows.add(std::bit_cast<std::uint64_t>(row[0]), row[1], std::span(row).subspan(2));
    return rows;
  }

 private:
  using Packed = std::vector<double>;  // key, weight and row; empty for an event that fails

  bool passes() const {
    return std::ranges::all_of(cuts_, [](const Reader &cut) { return *cut->TryGet<bool>(0); });
  }

  bool can_pass() const {
    return passes() || source_.event(0).last_varying_entry == source_.event(0).entry;
  }

  Packed packed(int variation) const {
    Packed row;
    source_.event(0).variation = variation;
    if (variation && passes()) {
      row = {std::bit_cast<double>(*key_->TryGet<std::uint64_t>(0)), *weight_->TryGet<double>(0)};
      for (double value : *row_->TryGet<RVec<double>>(0)) row.push_back(value);
    }
    source_.event(0).variation = 0;
    return row;
  }

  Source &source_;
  std::vector<Reader> cuts_;
  Reader key_, weight_, row_;
  std::optional<ROOT::RDF::Experimental::RResultMap<std::vector<Packed>>> taken_;
};

// 0 is the underflow. After the overflow comes a bin for missing values.
std::size_t bin_of(double value, const std::vector<double> &edges) {
  if (std::isnan(value)) return edges.size() + 1;
  if (value < edges.front()) return 0;
  if (value >= edges.back()) return edges.size();
  const std::size_t if_even = (value - edges[0]) / (edges.back() - edges[0]) * (edges.size() - 1);
  if (if_even + 1 < edges.size() && edges[if_even] <= value && value < edges[if_even + 1])
    return if_even + 1;
  return std::ranges::upper_bound(edges, value) - edges.begin();
}

// Fills histograms from triples of histogram, value and weight, under every variation.
class Histograms {
 public:
  Histograms(Source &source, const Axes &axes, int variations, std::vector<Sums> &sums)
      : source_(source),
        axes_(axes),
        variations_(variations),
        sums_(sums),
        fills_(source.GetColumnReaders(0, "hepsift_fills", typeid(RVec<double>))),
        factors_(source.GetColumnReaders(0, "hepsift_factors", typeid(RVec<double>))) {
    for (const auto &edges : axes) firsts_.push_back(firsts_.back() + edges.size() + 2);
    sums_.assign(1 + variations, Sums(2 * firsts_.back()));
  }

  void fill() {
    auto &event = source_.event(0);
    if (const auto &fills = *fills_->TryGet<RVec<double>>(0); !fills.empty()) {
      add(fills, 0, 1);
      const auto &factors = *factors_->TryGet<RVec<double>>(0);
      while (sums_.size() < 1 + variations_ + factors.size()) sums_.emplace_back(sums_[0].size());
      for (std::size_t i = 0; i < factors.size(); ++i) add(fills, 1 + variations_ + i, factors[i]);
    } else if (event.last_varying_entry != event.entry) {
      return;
    }
    for (event.variation = 1; event.variation <= variations_; ++event.variation)
      add(*fills_->TryGet<RVec<double>>(0), event.variation, 1);
    event.variation = 0;
  }

 private:
  void add(const RVec<double> &fills, std::size_t member, double factor) {
    for (std::size_t i = 0; i < fills.size(); i += 3) {
      const auto &edges = axes_[fills[i]];
      const double value = fills[i + 1], weight = fills[i + 2] * factor;
      double *sums = &sums_[member][2 * (firsts_[fills[i]] + bin_of(value, edges))];
      sums[0] += weight, sums[1] += weight * weight;
    }
  }

  Source &source_;
  const Axes &axes_;
  int variations_;
  std::vector<Sums> &sums_;
  Reader fills_, factors_;
  std::vector<std::size_t> firsts_{0};
};

}  // namespace

Selected select_events(Plan plan, FileRange range, const Cuts &cuts, const Axes &axes) {
  const int variations = plan.variations.size();
  auto owned = std::make_unique<Source>(std::move(plan), std::vector{range});
  auto &source = *owned;
  ROOT::RDF::RNode node = ROOT::RDataFrame(std::move(owned));
  std::optional<VariedSelection> varied;
  if (variations) varied.emplace(node, source, cuts, variations);

  // Filters keep the tallies: an action per cut would walk the whole chain again for each event.
  Selected selected;
  selected.tallies.resize(cuts.size() + 1);
  double weight = 0;
  const auto count = [&weight](Tally &tally) {
    ++tally.events, tally.weights += weight, tally.squares += weight * weight;
    return true;
  };
  std::optional<Histograms> histograms;
  if (!axes.empty()) histograms.emplace(source, axes, variations, selected.histograms);
  node = node.Filter(
      [&](double w) {
        if (histograms) histograms->fill();
        return weight = w, count(selected.tallies[0]);
      },
      {"hepsift_generator_weight"});
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    const auto &[column, name, new_weight] = cuts[i];
    auto &tally = selected.tallies[i + 1];
    if (new_weight.empty())
      node = node.Filter([&](bool passes) { return passes && count(tally); }, {column});
    else
      node = node.Filter([](bool passes) { return passes; }, {column})
                 .Filter([&](double w) { return weight = w, count(tally); }, {new_weight});
  }
  auto &nominal = selected.rows.emplace_back();
  node.Foreach([&](std::uint64_t key, const RVec<double> &row) { nominal.add(key, weight, row); },
               {"hepsift_key", "hepsift_row"});
  for (int variation = 1; variation <= variations; ++variation)
    selected.rows.push_back(varied->rows(variation));

  if (selected.tallies[0].events != range.end - range.begin)
    throw std::runtime_error("cannot read all of " + range.path);
  selected.non_finite_branches = source.non_finite_branches(0);
  return selected;
}

ROOT::RDF::RNode selection_frame(Plan plan, std::vector<FileRange> ranges, const Cuts &cuts) {
  ROOT::RDF::RNode node =
      ROOT::RDataFrame(std::make_unique<Source>(std::move(plan), std::move(ranges)));
  for (const auto &[column, name, weight] : cuts)
    node = node.Filter([](bool passes) { return passes; }, {column}, name);
  return node;
}

}  // namespace hepsift
