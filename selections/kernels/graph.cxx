#include "graph.h"

namespace hepsift {

Selected select_events(Plan plan, FileRange range, const Cuts &cuts) {
  auto owned = std::make_unique<Source>(std::move(plan), std::vector{range});
  const auto &source = *owned;
  ROOT::RDF::RNode node = ROOT::RDataFrame(std::move(owned));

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
  node.Foreach(
      [&](std::uint64_t key, const RVec<double> &row) {
        selected.keys.push_back(key);
        selected.weights.push_back(weight);
        selected.values.insert(selected.values.end(), row.begin(), row.end());
      },
      {"hepsift_key", "hepsift_row"});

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
