// A dense network, run one operator at a time over a block of events.
#ifndef HEPSIFT_DENSE_H
#define HEPSIFT_DENSE_H

#include <cstring>
#include <map>

#include "classifier.h"
#include "processor.h"

namespace hepsift {

class Dense final : public Engine {
 public:
  // Line n makes tensor n; the input is tensor 0. It gives the operator, its width, its operands
  // (the second is -1 for a constant or none) and its slope. The constants are in a file beside it.
  Dense(const std::string &path, int inputs) : inputs_(inputs) {
    const std::map<std::string, Operator> operators{
        {"Gemm", kGemm}, {"Add", kAdd},         {"Mul", kMul},   {"Relu", kRelu},     {"Elu", kElu},
        {"Erf", kErf},   {"Sigmoid", kSigmoid}, {"Tanh", kTanh}, {"LeakyRelu", kRelu}};
    std::ifstream file(path), constants(path + ".weights", std::ios::binary);
    std::vector<int> widths{inputs};
    std::string name;
    for (Step step; file >> name >> step.width >> step.first >> step.second >> step.slope;) {
      step.kind = operators.at(name), step.inputs = widths.at(step.first);
      steps_.push_back(step);
      if (step.kind == kGemm) read_constants(constants, step.inputs, steps_.back());
      if ((step.kind == kAdd || step.kind == kMul) && step.second < 0)
        read_constants(constants, 1, steps_.back());
      widths.push_back(step.width);
    }
    if (steps_.empty() || !constants) throw std::runtime_error("cannot read " + path);
    place_tensors();
  }

  float margin(const float *features) const override {
    float result;
    margins(features, 1, inputs_, &result);
    return result;
  }

  void margins(const float *rows, std::size_t count, std::size_t width, float *out) const override {
    std::vector<Panel> block(count > 1 ? kBlock * stride_ : 0);
    Panel *tensors = count > 1 ? block.data() : (Panel *)aligned(alloca((stride_ + 1) * kBytes));
    if (count == 1) std::fill_n(tensors, panels(inputs_), Panel{});
    for (std::size_t first = 0; first < count; first += kBlock) {
      const int events = std::min<std::size_t>(kBlock, count - first);
      for (int row = 0; row < events; ++row)
        std::memcpy(tensors + row * stride_, rows + (first + row) * width, width * sizeof(float));
      run(tensors, events);
      for (int row = 0; row < events; ++row)
        out[first + row] = tensors[row * stride_ + steps_.back().result].of[0];
    }
  }

 private:
  enum Operator { kGemm, kAdd, kMul, kRelu, kElu, kSigmoid, kTanh, kErf };
  static constexpr int kWidth = 64, kBytes = kWidth * sizeof(float), kBlock = 96;
  // Tensors and weights are cut into these, and padded with zeros.
  struct alignas(64) Panel {
    float of[kWidth];
  };
  // The weights of one panel of outputs. An ensemble's members see only their own inputs.
  struct Weights {
    int first_input;
    std::vector<Panel> by_input;
  };
  struct Step {
    Operator kind;
    int width, first, second, result = 0;  // tensors: numbers in the file, then places in a row
    int inputs;
    float slope;
    std::vector<Weights> constants;
  };

  static int panels(int width) { return (width + kWidth - 1) / kWidth; }
  static std::uintptr_t aligned(void *address) { return (std::uintptr_t(address) + 63) & ~63ul; }

  static void read_constants(std::istream &file, int inputs, Step &step) {
    const int count = panels(step.width);
    std::vector<Panel> all(inputs * count);
    for (int input = 0; input < inputs; ++input)
      file.read(reinterpret_cast<char *>(&all[input * count]), step.width * sizeof(float));
    for (int panel = 0; panel < count; ++panel) {
      const auto is_unused = [&](int input) {
        const float *values = all[input * count + panel].of;
        return std::count(values, values + kWidth, 0.f) == kWidth;
      };
      int first = 0, end = inputs;
      while (end - first > 1 && is_unused(first)) ++first;
      while (end - first > 1 && is_unused(end - 1)) --end;
      step.constants.push_back({first, {}});
      for (; first < end; ++first)
        step.constants.back().by_input.push_back(all[first * count + panel]);
    }
  }

  // An event's tensors share one row. An operator overwrites an operand that no later one reads.
  void place_tensors() {
    std::vector<int> places{0};
    stride_ = panels(inputs_);
    for (auto step = steps_.begin(); step != steps_.end(); ++step) {
      const bool is_kept = std::any_of(step + 1, steps_.end(), [&](const Step &later) {
        return later.first == step->first || later.second == step->first;
      });
      step->first = places.at(step->first);
      if (step->second >= 0) step->second = places.at(step->second);
      const bool in_place = step->kind != kGemm && !is_kept;
      places.push_back(step->result = in_place ? step->first : stride_);
      if (!in_place) stride_ += panels(step->width);
    }
  }

  // `kRows` events times a panel of weights, with all sums in registers. One event waits for the
  // weights to be read, so it lists the inputs that are not zero.
  template <class Vector, int kRows>
  [[gnu::always_inline]] inline void multiply(const Weights &weights, const float *inputs,
                                              Panel *out, const int *listed = nullptr,
                                              const int *listed_end = nullptr) const {
    constexpr int kVectors = 4;
    const int first = weights.first_input, end = first + weights.by_input.size();
    listed = std::lower_bound(listed, listed_end, first);
    const std::size_t stride = stride_ * kWidth;
    const int count = kRows > 1 ? end - first : std::lower_bound(listed, listed_end, end) - listed;
    for (std::size_t part = 0; part < kBytes / sizeof(Vector); part += kVectors) {
      Vector sums[kRows][kVectors] = {};
      for (int i = 0; i < count; ++i) {
        const int k = kRows > 1 ? first + i : listed[i];
        const auto *own = reinterpret_cast<const Vector *>(&weights.by_input[k - first]) + part;
        HEPSIFT_UNROLLED for (int row = 0; row < kRows; ++row) {
          HEPSIFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
            sums[row][v] += own[v] * inputs[row * stride + k];
          }
        }
      }
      HEPSIFT_UNROLLED for (int row = 0; row < kRows; ++row) {
        HEPSIFT_UNROLLED for (int v = 0; v < kVectors; ++v) {
          reinterpret_cast<Vector *>(out + row * stride_)[part + v] = sums[row][v];
        }
      }
    }
  }

  // As 2ⁿ eʳ, with the series of eʳ for |r| ≤ ln 2 / 2. It is within two units of the last place.
  template <class Vector>
  [[gnu::always_inline]] static inline void exponentiate(Vector &x) {
    using Integers = decltype(x < x);
    constexpr float kLimit = 80, kRounder = 0x1.8p23f;
    x = x < -kLimit ? -kLimit - Vector{} : x > kLimit ? kLimit - Vector{} : x;
    const Vector shifted = x * float(M_LOG2E) + kRounder, n = shifted - kRounder;
    const Vector r = x - n * 0.6875f - n * float(M_LN2 - 0.6875);
    Vector series = 1 - Vector{};
    HEPSIFT_UNROLLED for (int order = 7; order > 0; --order) {
      series = 1 + series * (r * (1.f / order));
    }
    x = series * (Vector)((((Integers)shifted + 127) & 0xff) << 23);
  }

  template <class Vector, Operator kKind>
  [[gnu::always_inline]] static inline void apply(const Step &step, Panel *row) {
    for (int panel = 0; panel < panels(step.width); ++panel) {
      const Panel *other = step.constants.empty() ? row + std::max(step.second, 0) + panel
                                                  : step.constants[panel].by_input.data();
      for (std::size_t v = 0; v < kBytes / sizeof(Vector); ++v) {
        Vector x = reinterpret_cast<const Vector *>(row + step.first + panel)[v];
        Vector power = kKind == kElu ? x : kKind == kTanh ? -2 * x : -x;
        if (kKind == kElu || kKind == kSigmoid || kKind == kTanh) exponentiate(power);
        if (kKind == kAdd) x += reinterpret_cast<const Vector *>(other)[v];
        if (kKind == kMul) x *= reinterpret_cast<const Vector *>(other)[v];
        if (kKind == kRelu) x = x < 0 ? x * step.slope : x;
        if (kKind == kElu) x = x < 0 ? (power - 1) * step.slope : x;
        if (kKind == kSigmoid) x = 1 / (1 + power);
        if (kKind == kTanh) x = (1 - power) / (1 + power);
        if (kKind == kErf)
          for (std::size_t i = 0; i < sizeof x / sizeof(float); ++i) x[i] = std::erf(x[i]);
        reinterpret_cast<Vector *>(row + step.result + panel)[v] = x;
      }
    }
  }

  template <int kVectorBytes, int kRows>
  [[gnu::always_inline]] inline void run_with(Panel *tensors, int events) const {
    typedef float Vector __attribute__((vector_size(kVectorBytes)));
    int *listed = static_cast<int *>(alloca(stride_ * kWidth * sizeof(int)));
    for (const Step &step : steps_) {
      int *listed_end = listed;
      for (int k = 0; events == 1 && step.kind == kGemm && k < step.inputs; ++k) {
        *listed_end = k;
        listed_end += reinterpret_cast<const float *>(tensors + step.first)[k] != 0;
      }
      for (int panel = 0; step.kind == kGemm && panel < panels(step.width); ++panel)
        for (int event = 0; event < events; event += kRows) {
          Panel *row = tensors + event * stride_, *out = row + step.result + panel;
          const auto *inputs = reinterpret_cast<const float *>(row + step.first);
          if (events == 1)
            multiply<Vector, 1>(step.constants[panel], inputs, out, listed, listed_end);
          else
            multiply<Vector, kRows>(step.constants[panel], inputs, out);
        }
      for (int event = 0; step.kind != kGemm && event < events; ++event) {
        Panel *row = tensors + event * stride_;
        if (step.kind == kAdd) apply<Vector, kAdd>(step, row);
        if (step.kind == kMul) apply<Vector, kMul>(step, row);
        if (step.kind == kRelu) apply<Vector, kRelu>(step, row);
        if (step.kind == kElu) apply<Vector, kElu>(step, row);
        if (step.kind == kSigmoid) apply<Vector, kSigmoid>(step, row);
        if (step.kind == kTanh) apply<Vector, kTanh>(step, row);
        if (step.kind == kErf) apply<Vector, kErf>(step, row);
      }
    }
  }

#ifdef __x86_64__
  [[gnu::target("avx512f,fma")]] void run_avx512(Panel *tensors, int events) const {
    run_with<64, 6>(tensors, events);
  }
  [[gnu::target("avx2,fma")]] void run_avx2(Panel *tensors, int events) const {
    run_with<32, 3>(tensors, events);
  }
#endif

  void run(Panel *tensors, int events) const {
#ifdef __x86_64__
    if (bits_ >= 512) return run_avx512(tensors, events);
    if (bits_ >= 256) return run_avx2(tensors, events);
#endif
    run_with<16, 2>(tensors, events);
  }

  int inputs_, stride_ = 0, bits_ = vector_bits();
  std::vector<Step> steps_;
};

}  // namespace hepsift
#endif
