// Runs the inference code that TMVA SOFIE generated for a network.
#ifndef HEPSIFT_NETWORK_H
#define HEPSIFT_NETWORK_H

#include <algorithm>
#include <mutex>

#include "classifier.h"

namespace hepsift {

extern "C" void sgemv_(const char *, const int *, const int *, const float *, const float *,
                       const int *, const float *, const int *, const float *, const float *,
                       const int *);

// Stands in for SOFIE's Gemm_Call on one event. Without AVX-512, OpenBLAS's matrix product would
// first repack all the weights, which takes several times as long as multiplying by them.
inline void multiply_one(float *output, bool, bool, int outputs, int, int inputs, float alpha,
                         const float *weights, const float *input, float, const float *) {
  const int step = 1;
  const float keep_none = 0;
  sgemv_("t", &inputs, &outputs, &alpha, weights, &inputs, input, &step, &keep_none, output, &step);
}

// A session holds its intermediate results, so each concurrent call needs its own.
template <class Session>
class Sessions {
 public:
  explicit Sessions(std::string weights) : weights_(std::move(weights)) {}

  std::vector<float> infer(const float *inputs) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (idle_.empty()) idle_.emplace_back(new Session(weights_));
    auto session = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    auto outputs = session->infer(inputs);
    lock.lock();
    idle_.push_back(std::move(session));
    return outputs;
  }

 private:
  std::string weights_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Session>> idle_;
};

template <class Single, class Batched, std::size_t kBatch>
class Network final : public Engine {
 public:
  Network(const std::string &weights, int) : single_(weights), batched_(weights) {}

  float margin(const float *features) const override { return single_.infer(features)[0]; }

  void margins(const float *rows, std::size_t count, std::size_t width, float *out) const override {
    for (; count >= kBatch; count -= kBatch, rows += kBatch * width, out += kBatch)
      std::copy_n(batched_.infer(rows).begin(), kBatch, out);
    Engine::margins(rows, count, width, out);
  }

 private:
  mutable Sessions<Single> single_;
  mutable Sessions<Batched> batched_;
};

// For folds whose networks differ. The file beside the weights says which of the layouts they fit.
template <class... Layouts>
class AnyNetwork final : public Engine {
 public:
  AnyNetwork(const std::string &weights, int inputs) {
    const std::vector<Engine *(*)(const std::string &, int)> makers{make_engine<Layouts>...};
    std::size_t layout = 0;
    if (!(std::ifstream(weights + ".layout") >> layout))
      throw std::runtime_error("cannot read " + weights + ".layout");
    chosen_.reset(makers.at(layout)(weights, inputs));
  }

  float margin(const float *features) const override { return chosen_->margin(features); }

  void margins(const float *rows, std::size_t count, std::size_t width, float *out) const override {
    chosen_->margins(rows, count, width, out);
  }

 private:
  std::unique_ptr<Engine> chosen_;
};

}  // namespace hepsift
#endif
