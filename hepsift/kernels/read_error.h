#pragma once

#include <stdexcept>

namespace hepsift {

// The file is at fault, not the expression that happened to read it.
struct ReadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace hepsift
