#include "graph.h"

#include <ROOT/RDFHelpers.hxx>
#include <bit>
#include <optional>
#include <span>

namespace hepsift {
namespace {

// The graph's branch for variations. It reads the source's columns with the event switched over.
class VariedSelection {
 public:
  VariedSelection(ROOT::RDF::RNode node, Source &source, const Cuts &cuts, int variations)
      : source_(source),
        key_(source.GetColumnReaders(0, "hepsift_key", typeid(std::uint64_t))),
        weight_(source.GetColumnReaders(0, "hepsift_weight", typeid(double))),
        row_(source.GetColumnReaders(0, "hepsift_varied_row", typeid(RVec<double>))) {
    for (const auto &cut : cuts)
      cuts_.push_back(source.GetColumnReaders(0, cut.first, typeid(bool)));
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
  using Reader = std::unique_ptr<ROOT::Detail::RDF::RColumnReaderBase>;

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

}  // namespace

Selected select_events(Plan plan, FileRange range, const Cuts &cuts) {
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
  node = node.Filter([&](double w) { return weight = w, count(selected.tallies[0]); },
                     {"hepsift_weight"});
  for (std::size_t i = 0; i < cuts.size(); ++i)
    node = node.Filter([&, i](bool passes) { return passes && count(selected.tallies[i + 1]); },
                       {cuts[i].first});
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
  for (const auto &[column, name] : cuts)
    node = node.Filter([](bool passes) { return passes; }, {column}, name);
  return node;
}

}  // namespace hepsift
