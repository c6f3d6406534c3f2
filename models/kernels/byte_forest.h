// Boosted trees on processors that can look up 64 bytes at once (AVX-512 VBMI).
#pragma once

#include "classifier.h"

namespace hepsift {

// A plain `Forest` where the processor or the trees do not suit. Both give the same bits.
Engine *make_fastest_forest(const std::string &path, int features);

}  // namespace hepsift
