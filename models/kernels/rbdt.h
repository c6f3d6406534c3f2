// The same trees through TMVA's RBDT, which has no notion of a missing value.
#ifndef HEPSIFT_RBDT_H
#define HEPSIFT_RBDT_H

#include <TMVA/RBDT.hxx>

#include "classifier.h"

namespace hepsift {

class Rbdt final : public Engine {
 public:
  Rbdt(const std::string &path, int features) : features_(features) {
    std::ifstream file(path);
    float base = 0;
    file.ignore(16, '=') >> base;
    std::vector<std::string> names;
    for (int i = 0; i < features; ++i) names.push_back("f" + std::to_string(i));
    forest_ = TMVA::Experimental::RBDT::LoadText(path, names, 2, false, base);
  }

  float margin(const float *features) const override {
    return forest_.Compute(std::vector<float>(features, features + features_))[0];
  }

 private:
  int features_;
  TMVA::Experimental::RBDT forest_;
};

}  // namespace hepsift
#endif
