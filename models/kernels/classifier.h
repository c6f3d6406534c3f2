// A trained classifier: one engine per fold. Needs only the standard library, because a copy goes
// into each stored model; include guards let copies from several models meet in one program.
#ifndef HEPSIFT_CLASSIFIER_H
#define HEPSIFT_CLASSIFIER_H

#include <cmath>
#include <fstream>
#include <functional>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "folds.h"

namespace hepsift {

// Gives log-odds. Safe to call from several threads.
struct Engine {
  virtual ~Engine() = default;
  virtual float margin(const float *features) const = 0;
  virtual void margins(const float *rows, std::size_t count, std::size_t width, float *out) const {
    for (std::size_t row = 0; row < count; ++row) out[row] = margin(rows + row * width);
  }
};

template <class Kind>
Engine *make_engine(const std::string &path, int inputs) {
  return new Kind(path, inputs);
}

class Classifier {
 public:
  // How a feature's NaN is treated: by the engine, as an error, or as 0 with a further input of 1.
  enum Missing : char { kNative = 'n', kRefused = 'r', kFlagged = 'f' };

  Classifier(const std::string &folder,
             const std::function<Engine *(const std::string &, int)> &make) {
    std::ifstream manifest(folder + "/classifier.txt");
    std::string line, policy, name;
    int folds = 0;
    std::getline(manifest, line);  // the engine's C++ type, which the caller has used
    if (!(manifest >> folds)) throw std::runtime_error("cannot read " + folder + "/classifier.txt");
    while (manifest >> policy && std::getline(manifest >> std::ws, name)) {
      features_.push_back(name);
      missing_.push_back(Missing(policy[0]));
      inputs_ += missing_.back() == kFlagged ? 2 : 1;
      all_native_ &= missing_.back() == kNative;
    }
    for (int fold = 0; fold < folds; ++fold)
      engines_.emplace_back(make(folder + "/fold" + std::to_string(fold) + ".txt", inputs_));
  }

  const std::vector<std::string> &features() const { return features_; }
  int folds() const { return engines_.size(); }

  // The signal probability, from the fold that did not train on the event with this key.
  double score(std::uint64_t key, std::initializer_list<float> features) const {
    if (features.size() != features_.size())
      throw std::runtime_error("the model takes " + std::to_string(features_.size()) + " features");
    return score_row(key, features.begin());
  }

  double score_row(std::uint64_t key, const float *features) const {
    const Engine &engine = *engines_[folds() > 1 ? fold_of(key, folds()) : 0];
    if (all_native_) return probability(engine.margin(features));
    std::vector<float> inputs(inputs_);
    prepare(features, inputs.data());
    return probability(engine.margin(inputs.data()));
  }

  void scores(const std::uint64_t *keys, const float *rows, std::size_t count, double *out) const {
    constexpr std::size_t kBlock = 1024;
    std::vector<float> inputs(kBlock * inputs_), margins(kBlock);
    std::vector<std::size_t> chosen;
    for (int fold = 0; fold < folds(); ++fold)
      for (std::size_t row = 0; row < count;) {
        for (chosen.clear(); row < count && chosen.size() < kBlock; ++row) {
          if (folds() > 1 && fold_of(keys[row], folds()) != fold) continue;
          prepare(rows + row * features_.size(), &inputs[chosen.size() * inputs_]);
          chosen.push_back(row);
        }
        engines_[fold]->margins(inputs.data(), chosen.size(), inputs_, margins.data());
        for (std::size_t i = 0; i < chosen.size(); ++i) out[chosen[i]] = probability(margins[i]);
      }
  }

 private:
  // In double precision, which keeps the most signal-like events apart.
  static double probability(double margin) {
    if (std::isnan(margin)) throw std::runtime_error("the model's score is not a number");
    return 1 / (1 + std::exp(-margin));
  }

  void prepare(const float *features, float *inputs) const {
    float *flag = inputs + features_.size();
    for (std::size_t i = 0; i < features_.size(); ++i) {
      const bool flagged = missing_[i] == kFlagged && std::isnan(features[i]);
      if (missing_[i] == kFlagged) *flag++ = flagged;
      inputs[i] = flagged ? 0 : features[i];
      if (missing_[i] != kNative && !std::isfinite(inputs[i]))
        throw std::runtime_error("feature '" + features_[i] +
                                 "' is missing or infinite, which this model cannot score");
    }
  }

  std::vector<std::string> features_;
  std::vector<Missing> missing_;
  std::vector<std::unique_ptr<Engine>> engines_;
  int inputs_ = 0;
  bool all_native_ = true;
};

}  // namespace hepsift
#endif
