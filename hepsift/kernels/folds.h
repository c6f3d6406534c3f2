// Stored models rely on these numbers: changing them would score events by models trained on them.
#ifndef HEPSIFT_FOLDS_H
#define HEPSIFT_FOLDS_H

#include <cstdint>

namespace hepsift {

// SplitMix64, so that regular event numbers (only even ones, say) still fill all folds evenly.
inline std::uint64_t mix(std::uint64_t value) {
  value += 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

inline int fold_of(std::uint64_t key, int folds, std::uint64_t salt = 0) {
  return mix(mix(key) + salt) % folds;
}

}  // namespace hepsift
#endif
