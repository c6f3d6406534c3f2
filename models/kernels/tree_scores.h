// Scores a tree's events inside an RDataFrame loop, a block at a time.
#pragma once

#include "classifier.h"

namespace hepsift {

struct WantedScore {
  const Classifier *classifier;
  std::vector<float> parameters;  // its last inputs. The others are branches of doubles
};

// In the order of the entries. `key` names the branch of unsigned 64-bit event keys.
std::vector<std::vector<double>> score_tree(const std::string &path, const std::string &tree,
                                            const std::string &key,
                                            const std::vector<WantedScore> &wanted);

}  // namespace hepsift
