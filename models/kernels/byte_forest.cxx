// A tree only asks on which side of its thresholds a value lies, so a value's rank among those can
// stand for it, and fits in a byte. Trees are padded to one depth, which turns a walk into
// arithmetic on node numbers: node n has the children 2n and 2n + 1, and the root is 1.
#include "byte_forest.h"

#include "forest.h"
#include "processor.h"

#ifdef __x86_64__
#include <immintrin.h>

#include <bit>
#include <map>
#include <set>

#define WIDE [[gnu::target("avx512f,avx512bw,avx512vl,avx512vbmi,prefer-vector-width=512")]]

namespace hepsift {
namespace {

constexpr int kLanes = 64, kRanks = 255, kMostColumns = 2 * kLanes, kTopLevels = 6;
constexpr std::size_t kMostLeaves = 1 << 23;
using Byte = std::uint8_t;

// One input's ranks among up to kRanks of its thresholds.
struct Column {
  int slot;  // see Forest::spread
  std::vector<float> thresholds;
};

std::vector<Column> columns_of(const Forest &forest) {
  std::map<int, std::set<float>> by_slot;
  for (const auto &node : forest.nodes())
    if (!forest.is_leaf(node)) by_slot[node.slot()].insert(node.value);
  std::vector<Column> columns;
  for (const auto &[slot, thresholds] : by_slot)
    for (float threshold : thresholds) {
      if (columns.empty() || columns.back().slot != slot ||
          columns.back().thresholds.size() == kRanks)
        columns.push_back({slot, {}});
      columns.back().thresholds.push_back(threshold);
    }
  return columns;
}

class ByteForest final : public Engine {
 public:
  ByteForest(const Forest &forest, const std::vector<Column> &columns, int depth)
      : base_(forest.base()),
        trees_(forest.trees().size()),
        depth_(depth),
        top_levels_(std::min(depth, kTopLevels)),
        leaves_((trees_ << depth) + 2 * kLanes),  // so that vectors can be loaded at the end
        column_at_(leaves_.size()),
        rank_at_(leaves_.size(), kRanks) {  // no rank is higher, so padding always leads left
    for (const auto &[slot, thresholds] : columns) {
      slots_.push_back(slot);
      thresholds_.insert(thresholds_.end(), thresholds.begin(), thresholds.end());
      thresholds_.resize(slots_.size() * kRanks, INFINITY);
      first_step_ = std::max<int>(first_step_, std::bit_floor(thresholds.size()));
    }
    for (std::size_t tree = 0; tree < trees_; ++tree) {
      std::vector<std::set<Byte>> used(depth_);
      place(forest, columns, tree, 0, 1, used);
      for (const auto &level : used) columns_in_level_.emplace_back(level.begin(), level.end());
      add_subtree(tops_, tree, 1, top_levels_);
      for (int root = kLanes; depth_ > kTopLevels && root < 2 * kLanes; ++root)
        add_subtree(bottoms_, tree, root, depth_ - kTopLevels);
    }
    for (auto *records : {&tops_, &bottoms_}) records->resize(records->size() + kLanes);
  }

  // One event: every node of a subtree is decided at once, and the walk reads those bits.
  WIDE float margin(const float *features) const override {
    Byte ranks[kMostColumns] = {};
    for (std::size_t column = 0; column < slots_.size(); ++column)
      rank<1>(column, features, 0, 1, ranks + column);
    const __m512i low = load(ranks), high = load(ranks + kLanes);
    float total = base_;
    for (std::size_t first = 0; first < trees_; first += kLanes) {
      const int count = std::min<std::size_t>(kLanes, trees_ - first);
      std::uint64_t at[kLanes];
      for (int i = 0; i < kLanes; ++i) at[i] = first + i;
      descend(tops_.data(), top_levels_, low, high, count, at);
      if (depth_ > kTopLevels) descend(bottoms_.data(), depth_ - kTopLevels, low, high, count, at);
      for (int i = 0; i < count; ++i) total += leaves_[at[i]];
    }
    return total;
  }

  // Many events: each lane walks one through the same tree.
  WIDE void margins(const float *rows, std::size_t count, std::size_t width,
                    float *out) const override {
    constexpr std::size_t kBlock = 1024;
    std::vector<Byte> ranks(slots_.size() * kBlock);
    for (std::size_t first = 0; first < count; first += kBlock) {
      const std::size_t events = std::min(kBlock, count - first);
      for (std::size_t i = 0; i < events; i += kLanes)
        for (std::size_t column = 0; column < slots_.size(); ++column)
          rank<kLanes>(column, rows + (first + i) * width, width, events - i,
                       &ranks[column * kBlock + i]);
      alignas(64) float totals[kBlock];
      std::fill_n(totals, kBlock, base_);
      for (std::size_t tree = 0; tree < trees_; ++tree)
        for (std::size_t i = 0; i < events; i += kGroups * kLanes)
          add_tree(tree, ranks.data() + i, kBlock, totals + i);
      std::copy_n(totals, events, out + first);
    }
  }

 private:
  static constexpr int kGroups = 4;

  WIDE static __m512i load(const Byte *bytes) { return _mm512_loadu_si512(bytes); }
  WIDE static __m512i look_up(const Byte *table, __m512i index) {
    return _mm512_permutex2var_epi8(load(table), index, load(table + kLanes));
  }

  void place(const Forest &forest, const std::vector<Column> &columns, std::size_t tree,
             std::uint32_t index, std::size_t number, std::vector<std::set<Byte>> &used) {
    const auto &node = forest.nodes()[forest.trees()[tree].root + index];
    const int level = std::bit_width(number) - 1;
    if (forest.is_leaf(node)) {
      leaves_[(tree << depth_) + (number << (depth_ - level)) - (1 << depth_)] = node.value;
      return;
    }
    const auto column = std::ranges::find_if(columns, [&](const Column &own) {
      return own.slot == node.slot() && node.value <= own.thresholds.back();
    });
    used[level].insert(column_at_[(tree << depth_) + number] = column - columns.begin());
    rank_at_[(tree << depth_) + number] =
        std::ranges::lower_bound(column->thresholds, node.value) - column->thresholds.begin();
    for (int side : {0, 1})
      place(forest, columns, tree, node.left() + side, 2 * number + side, used);
  }

  // Its nodes' columns, then their ranks, numbered from its own root.
  void add_subtree(std::vector<Byte> &records, std::size_t tree, int root, int levels) const {
    for (const auto *nodes : {&column_at_, &rank_at_}) {
      records.push_back(0);
      for (int level = 0; level < levels; ++level) {
        const auto first = nodes->begin() + (tree << depth_) + (root << level);
        records.insert(records.end(), first, first + (1 << level));
      }
    }
  }

  // NaN fails every `<`, so it ranks last and goes right, unless its slot sends it left.
  template <int kCount>
  WIDE void rank(std::size_t column, const float *rows, std::size_t width, std::size_t events,
                 Byte *ranks) const {
    float values[kCount];
    int below[kCount] = {};
    for (std::size_t i = 0; i < kCount; ++i) {
      const float value = rows[std::min(i, events - 1) * width + slots_[column] / 2];
      values[i] = slots_[column] % 2 && std::isnan(value) ? -INFINITY : value;
    }
    const float *thresholds = &thresholds_[column * kRanks];
    for (int step = first_step_; step; step /= 2)
      for (int i = 0; i < kCount; ++i)
        below[i] += step & -!(values[i] < thresholds[below[i] + step - 1]);
    std::copy_n(below, kCount, ranks);
  }

  // Replaces the number of each subtree by that of the subtree or leaf below it.
  WIDE static void descend(const Byte *records, int levels, __m512i low, __m512i high, int count,
                           std::uint64_t (&at)[kLanes]) {
    std::uint64_t goes_right[kLanes] = {}, nodes[kLanes];
    for (int i = 0; i < count; ++i) {
      const Byte *record = records + (at[i] << (levels + 1));
      goes_right[i] = _mm512_cmpgt_epu8_mask(_mm512_permutex2var_epi8(low, load(record), high),
                                             load(record + (1 << levels)));
    }
    std::fill_n(nodes, kLanes, 1);
    for (int level = 0; level < levels; ++level)
      for (int i = 0; i < kLanes; ++i) nodes[i] = 2 * nodes[i] + (goes_right[i] >> nodes[i] & 1);
    for (int i = 0; i < kLanes; ++i) at[i] = ((at[i] - 1) << levels) + nodes[i];
  }

  WIDE void add_tree(std::size_t tree, const Byte *ranks, std::size_t stride, float *totals) const {
    // The last 8 bits of each lane's place in a level. Earlier levels hold the bits above those.
    __m512i places[2 * kTopLevels + 1][kGroups];
    std::fill_n(places[0], kGroups, _mm512_setzero_si512());
    for (int level = 0; level < depth_; ++level) {
      const std::size_t first = (tree << depth_) + (1 << level);
      __m512i column[kGroups], threshold[kGroups], value[kGroups] = {};
      HEPSIFT_UNROLLED for (int g = 0; g < kGroups; ++g) {
        column[g] = look_up(&column_at_[first], places[level][g]);
        threshold[g] = look_up(&rank_at_[first], places[level][g]);
      }
      // A lookup spans 128 nodes.
      for (int part = 1; part < (1 << level) >> 7; ++part) {
        HEPSIFT_UNROLLED for (int g = 0; g < kGroups; ++g) {
          const auto here = _mm512_cmpeq_epi8_mask(places[level - 7][g], _mm512_set1_epi8(part));
          const std::size_t own = first + (part << 7);
          column[g] =
              _mm512_mask_mov_epi8(column[g], here, look_up(&column_at_[own], places[level][g]));
          threshold[g] =
              _mm512_mask_mov_epi8(threshold[g], here, look_up(&rank_at_[own], places[level][g]));
        }
      }
      for (const Byte used : columns_in_level_[tree * depth_ + level]) {
        HEPSIFT_UNROLLED for (int g = 0; g < kGroups; ++g) {
          value[g] = _mm512_mask_mov_epi8(value[g],
                                          _mm512_cmpeq_epi8_mask(column[g], _mm512_set1_epi8(used)),
                                          load(ranks + used * stride + g * kLanes));
        }
      }
      HEPSIFT_UNROLLED for (int g = 0; g < kGroups; ++g) {
        const __m512i left = _mm512_add_epi8(places[level][g], places[level][g]);
        places[level + 1][g] = _mm512_mask_add_epi8(
            left, _mm512_cmpgt_epu8_mask(value[g], threshold[g]), left, _mm512_set1_epi8(1));
      }
    }
    const float *leaves = &leaves_[tree << depth_];
    const auto *low = reinterpret_cast<const __m128i *>(places[depth_]);
    const auto *high = reinterpret_cast<const __m128i *>(places[std::max(depth_ - 8, 0)]);
    for (int i = 0; i < kGroups * kLanes / 16; ++i) {
      const __m512i leaf =
          _mm512_cvtepu8_epi32(low[i]) | _mm512_slli_epi32(_mm512_cvtepu8_epi32(high[i]), 8);
      const __m512 values = depth_ > 5 ? _mm512_i32gather_ps(leaf, leaves, sizeof(float))
                                       : _mm512_permutex2var_ps(_mm512_loadu_ps(leaves), leaf,
                                                                _mm512_loadu_ps(leaves + 16));
      _mm512_store_ps(totals + 16 * i, _mm512_load_ps(totals + 16 * i) + values);
    }
  }

  float base_;
  std::size_t trees_;
  int depth_, top_levels_, first_step_ = 0;
  std::vector<float> leaves_, thresholds_;
  std::vector<int> slots_;
  std::vector<Byte> column_at_, rank_at_, tops_, bottoms_;
  std::vector<std::vector<Byte>> columns_in_level_;
};

}  // namespace
}  // namespace hepsift
#endif

hepsift::Engine *hepsift::make_fastest_forest(const std::string &path, int features) {
  auto forest = std::make_unique<Forest>(path, features);
#ifdef __x86_64__
  int depth = 1;
  for (const auto &tree : forest->trees()) depth = std::max(depth, tree.depth);
  if (vector_bits() >= 512 && __builtin_cpu_supports("avx512vbmi") && depth <= 2 * kTopLevels &&
      forest->trees().size() << depth <= kMostLeaves)
    if (const auto columns = columns_of(*forest); columns.size() <= kMostColumns)
      return new ByteForest(*forest, columns, depth);
#endif
  return forest.release();
}
