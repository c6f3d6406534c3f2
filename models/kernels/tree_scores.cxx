#include "tree_scores.h"

#include <TTree.h>

#include <ROOT/RDataFrame.hxx>
#include <map>

#include "root_io.h"

namespace hepsift {

std::vector<std::vector<double>> score_tree(const std::string &path, const std::string &name,
                                            const std::string &key,
                                            const std::vector<WantedScore> &wanted) {
  constexpr std::size_t kBlock = 16384;
  const auto file = open_root_file(path);
  RootErrors errors;
  auto *tree = file->Get<TTree>(name.c_str());
  if (!tree) throw std::runtime_error("it has no tree '" + name + "'");
  ROOT::RDF::RNode node = ROOT::RDataFrame(*tree);

  // A typed filter for each branch, because a callable of all of them would have to be jitted.
  std::map<std::string, std::vector<float>> block;
  for (const auto &[classifier, parameters] : wanted)
    for (std::size_t i = 0; i < classifier->features().size() - parameters.size(); ++i)
      block[classifier->features()[i]];
  for (auto &[branch, values] : block)
    node = node.Filter([&values](double x) { return values.push_back(x), true; }, {branch});

  std::vector<std::vector<double>> scores(wanted.size());
  std::vector<std::uint64_t> keys;
  std::vector<float> rows;
  const auto score_block = [&] {
    for (std::size_t model = 0; model < wanted.size(); ++model) {
      const auto &[classifier, parameters] = wanted[model];
      const std::size_t width = classifier->features().size(), read = width - parameters.size();
      rows.resize(keys.size() * width);
      for (std::size_t i = 0; i < width; ++i) {
        const float *values = i < read ? block[classifier->features()[i]].data() : nullptr;
        for (std::size_t row = 0; row < keys.size(); ++row)
          rows[row * width + i] = values ? values[row] : parameters[i - read];
      }
      auto &own = scores[model];
      own.resize(own.size() + keys.size());
      classifier->scores(keys.data(), rows.data(), keys.size(),
                         own.data() + own.size() - keys.size());
    }
    keys.clear();
    for (auto &column : block) column.second.clear();
  };
  Long64_t seen = 0;
  node.Foreach(
      [&](ULong64_t event) {
        keys.push_back(event);
        if (++seen % kBlock == 0) score_block();
      },
      {key});
  score_block();
  errors.check(path + " is damaged");
  if (seen != tree->GetEntries()) throw std::runtime_error("cannot read all of " + path);
  return scores;
}

}  // namespace hepsift
