// Boosted trees, walked without branches and many at a time, so that their cache misses overlap.
#ifndef HEPSIFT_FOREST_H
#define HEPSIFT_FOREST_H

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "classifier.h"

namespace hepsift {

class Forest final : public Engine {
 public:
  static constexpr int kMostFeatures = 2047, kSlotBits = 12;
  struct Node {
    float value;                  // a threshold, or a leaf's response
    std::uint32_t left_and_slot;  // the left child within the tree, and the input to compare
    std::uint32_t left() const { return left_and_slot >> kSlotBits; }
    int slot() const { return left_and_slot & ((1 << kSlotBits) - 1); }
  };
  struct Tree {
    std::size_t root;
    int depth;
  };

  // Reads XGBoost's dump format, with nodes in order and each right child after its left one.
  Forest(const std::string &path, int features) : features_(features) {
    std::ifstream file(path);
    std::string line;
    if (!std::getline(file, line)) throw std::runtime_error("cannot read " + path);
    base_ = after(line, "base=");
    std::vector<int> depths;
    while (std::getline(file, line)) {
      if (line[0] == 'b') {
        trees_.push_back({nodes_.size(), 0});
        depths.assign(1, 0);
        continue;
      }
      const std::uint32_t self = nodes_.size() - trees_.back().root;
      trees_.back().depth = std::max(trees_.back().depth, depths[self]);
      if (line.find("leaf=") != line.npos) {
        // A leaf compares with minus infinity, so it leads to itself for the rest of the walk.
        nodes_.push_back({after(line, "leaf="), self << kSlotBits | 2 * features});
        continue;
      }
      const std::uint32_t left = after(line, "yes="), feature = after(line, "[f");
      const bool missing_goes_left = after(line, "missing=") == left;
      nodes_.push_back({after(line, "<"), left << kSlotBits | (2 * feature + missing_goes_left)});
      depths.resize(left + 2, depths[self] + 1);
    }
    // Whole groups only: pad with trees of one leaf, worth nothing.
    while (trees_.size() % kLanes) trees_.push_back({nodes_.size(), 0});
    nodes_.push_back({0, std::uint32_t(2 * features)});
  }

  float margin(const float *features) const override {
    float slots[2 * kMostFeatures + 1];
    spread(features, slots);
    float total = base_;
    for (auto group = trees_.begin(); group != trees_.end(); group += kLanes) {
      int depth = 0;
      for (int lane = 0; lane < kLanes; ++lane) depth = std::max(depth, group[lane].depth);
      const Node *leaves[kLanes];
      walk(
          depth, leaves, [&](int lane) { return &nodes_[group[lane].root]; },
          [&](int) { return slots; });
      // In XGBoost's order and precision.
      for (const Node *leaf : leaves) total += leaf->value;
    }
    return total;
  }

  // One tree over many events, while it is in the cache.
  void margins(const float *rows, std::size_t count, std::size_t width, float *out) const override {
    constexpr std::size_t kBlock = 256;
    const std::size_t stride = 2 * width + 1;
    std::vector<float> slots(kBlock * stride);
    for (std::size_t first = 0; first < count; first += kBlock) {
      const std::size_t events = std::min(kBlock, count - first);
      float totals[kBlock];
      std::fill_n(totals, kBlock, base_);
      for (std::size_t i = 0; i < kBlock; ++i)
        spread(rows + (first + std::min(i, events - 1)) * width, &slots[i * stride]);
      for (const Tree &tree : trees_)
        for (std::size_t i = 0; i < events; i += kLanes) {
          const Node *root = &nodes_[tree.root], *leaves[kLanes];
          walk(
              tree.depth, leaves, [&](int) { return root; },
              [&](int lane) { return &slots[(i + lane) * stride]; });
          for (int lane = 0; lane < kLanes; ++lane) totals[i + lane] += leaves[lane]->value;
        }
      std::copy_n(totals, events, out + first);
    }
  }

  float base() const { return base_; }
  const std::vector<Node> &nodes() const { return nodes_; }
  const std::vector<Tree> &trees() const { return trees_; }
  bool is_leaf(const Node &node) const { return node.slot() == 2 * features_; }

 private:
  static constexpr int kLanes = 16;

  static float after(const std::string &line, const char *label) {
    return std::strtof(line.c_str() + line.find(label) + std::strlen(label), nullptr);
  }

  // Each feature gets two slots: NaN fails `<` and goes right from one, and goes left from the
  // other.
  void spread(const float *features, float *slots) const {
    for (int i = 0; i < features_; ++i) {
      slots[2 * i] = features[i];
      slots[2 * i + 1] = std::isnan(features[i]) ? -INFINITY : features[i];
    }
    slots[2 * features_] = -INFINITY;
  }

  template <class RootOf, class SlotsOf>
  static void walk(int depth, const Node *(&at)[kLanes], RootOf root_of, SlotsOf slots_of) {
    for (int lane = 0; lane < kLanes; ++lane) at[lane] = root_of(lane);
    for (int level = 0; level < depth; ++level)
#pragma GCC unroll 16
      for (int lane = 0; lane < kLanes; ++lane) {
        const Node node = *at[lane];
        at[lane] = root_of(lane) + (node.left() + !(slots_of(lane)[node.slot()] < node.value));
      }
  }

  int features_;
  float base_;
  std::vector<Node> nodes_;
  std::vector<Tree> trees_;
};

}  // namespace hepsift
#endif
