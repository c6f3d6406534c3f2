// Runs the inference code that TMVA SOFIE generated for a network.
#ifndef HEPSIFT_NETWORK_H
#define HEPSIFT_NETWORK_H

#include <mutex>

#include "classifier.h"

namespace hepsift {

template <class Session>
class Network final : public Engine {
 public:
  Network(std::string weights, int) : weights_(std::move(weights)) {
    idle_.emplace_back(new Session(weights_));
  }

  // A session holds its intermediate results, so each concurrent call needs its own.
  float margin(const float *features) const override {
    std::unique_lock<std::mutex> lock(mutex_);
    if (idle_.empty()) idle_.emplace_back(new Session(weights_));
    auto session = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    const float result = session->infer(const_cast<float *>(features))[0];
    lock.lock();
    idle_.push_back(std::move(session));
    return result;
  }

 private:
  std::string weights_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Session>> idle_;
};

}  // namespace hepsift
#endif
