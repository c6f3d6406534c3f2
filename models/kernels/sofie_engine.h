// Runs the inference code that TMVA SOFIE generated for a network.
#ifndef HEPSIFT_SOFIE_ENGINE_H
#define HEPSIFT_SOFIE_ENGINE_H

#include <mutex>

#include "classifier.h"

namespace hepsift {

extern "C" void sgemv_(const char *, const int *, const int *, const float *, const float *,
                       const int *, const float *, const int *, const float *, const float *,
                       const int *);

// Stands in for SOFIE's Gemm_Call. OpenBLAS's matrix product would first repack all the weights,
// which takes five times as long as multiplying one event by them.
inline void multiply_vector(float *output, bool, bool, int outputs, int, int inputs, float alpha,
                            const float *weights, const float *input, float, const float *) {
  const int step = 1;
  const float keep_none = 0;
  sgemv_("t", &inputs, &outputs, &alpha, weights, &inputs, input, &step, &keep_none, output, &step);
}

// A session holds its intermediate results, so each concurrent call needs its own.
template <class Session>
class SofieNetwork final : public Engine {
 public:
  SofieNetwork(const std::string &weights, int) : weights_(weights) {}

  float margin(const float *features) const override {
    std::unique_lock<std::mutex> lock(mutex_);
    if (idle_.empty()) idle_.emplace_back(new Session(weights_));
    auto session = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    const float result = session->infer(features)[0];
    lock.lock();
    idle_.push_back(std::move(session));
    return result;
  }

 private:
  std::string weights_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Session>> idle_;
};

// For folds whose networks differ. The file beside the weights says which of the layouts they fit.
template <class... Layouts>
class AnySofieNetwork final : public Engine {
 public:
  AnySofieNetwork(const std::string &weights, int inputs) {
    const std::vector<Engine *(*)(const std::string &, int)> makers{
        make_engine<SofieNetwork<Layouts>>...};
    std::size_t layout = 0;
    if (!(std::ifstream(weights + ".layout") >> layout))
      throw std::runtime_error("cannot read " + weights + ".layout");
    chosen_.reset(makers.at(layout)(weights, inputs));
  }

  float margin(const float *features) const override { return chosen_->margin(features); }

 private:
  std::unique_ptr<Engine> chosen_;
};

}  // namespace hepsift
#endif
