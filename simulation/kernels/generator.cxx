#include "generator.h"

#include <fastjet/ClusterSequence.hh>
#include <stdexcept>

namespace hepsift {

// Sees every hard event before it is showered, and keeps it with its first matching rule's chance.
class HardProcessRoulette : public Pythia8::UserHooks {
 public:
  explicit HardProcessRoulette(std::vector<RouletteRule> rules) : rules_(std::move(rules)) {}

  bool canVetoProcessLevel() override { return true; }

  bool doVetoProcessLevel(Pythia8::Event &process) override {
    // Entries 0 to 4 are the system, the beams and the incoming partons.
    const int second = process.size() > 6 && process[6].mother1() == 3 ? process[6].id() : 0;
    const int first = process[5].id();
    channel = {std::min(first, second), std::max(first, second)};
    sum_of_weights[channel] += infoPtr->weight();
    ++seen;
    chance = keep_chance(process);
    const bool veto = rndmPtr->flat() >= chance;
    if (veto && seen > give_up_at) throw std::runtime_error("no hard event passes `hard_process`");
    return veto;
  }

  std::map<Channel, double> sum_of_weights;
  Channel channel;
  double chance = 1;
  long seen = 0, give_up_at = 0;

 private:
  double keep_chance(const Pythia8::Event &process) const {
    for (const auto &rule : rules_) {
      LeptonCounts counts{};
      for (int i = 0; i < process.size(); ++i)
        if (process[i].isFinal() && process[i].isLepton() && process[i].isCharged() &&
            process[i].idAbs() <= kTau)
          rule.signature.count(process[i].id(), process[i].p(), counts);
      if (rule.signature.missing(counts) == 0) return rule.keep;
    }
    return 1;
  }

  std::vector<RouletteRule> rules_;
};

Generator::Generator(const std::vector<std::string> &settings, const std::string &slha,
                     const std::string &lhe, ObjectSettings objects,
                     std::vector<RouletteRule> roulette, std::optional<DecayFilter> filter,
                     const VariationSettings &variations)
    : objects_(objects), roulette_(std::make_shared<HardProcessRoulette>(std::move(roulette))) {
  fastjet::ClusterSequence::set_fastjet_banner_stream(nullptr);
  for (const auto &setting : settings)
    if (!pythia_.readString(setting))
      throw std::runtime_error("Pythia does not know the setting '" + setting + "'");
  // Not through readString, which would end the path at its first space.
  if (!slha.empty()) pythia_.settings.word("SLHA:file", slha);
  if (!lhe.empty()) {
    pythia_.readString("Beams:frameType = 4");
    pythia_.settings.word("Beams:LHEF", lhe);
  }
  if (filter) {
    pythia_.readString("HadronLevel:Decay = off");
    decays_.emplace(pythia_, *filter, objects.visible_taus);
  }
  Variations::prepare(pythia_, variations);
  pythia_.setUserHooksPtr(roulette_);
  if (!pythia_.init()) {
    std::string causes;
    for (const auto &[message, times] : pythia_.logger)
      if (!message.starts_with("Warning")) causes += "; " + message;
    throw std::runtime_error("Pythia cannot start with these settings" + causes);
  }
  variations_.emplace(pythia_, variations);
}

void Generator::generate(int events, long patience) {
  constexpr int kMostFailures = 100;
  for (int stored = 0; stored < events; ++stored) {
    roulette_->give_up_at = roulette_->seen + 10 * patience;
    double weight = 0;
    for (long showered = 0, failures = 0; weight == 0; ++showered) {
      if (showered > patience) throw std::runtime_error("no event passes `filter`");
      if (pythia_.next()) {
        variations_->evaluate();
        weight = decays_ ? decays_->run() : 1;
      } else if (++failures > kMostFailures) {
        throw std::runtime_error("Pythia keeps failing to generate an event");
      }
    }
    store(weight);
  }
}

void Generator::shower_file() {
  constexpr int kMostFailures = 100;
  roulette_->give_up_at = std::numeric_limits<long>::max();
  for (int failures = 0; failures <= kMostFailures;) {
    if (pythia_.next()) {
      variations_->evaluate();
      if (const double weight = decays_ ? decays_->run() : 1) store(weight);
    } else if (pythia_.info.atEndOfFile()) {
      return;
    } else {
      ++failures;
    }
  }
  throw std::runtime_error("Pythia keeps failing to shower these events");
}

void Generator::store(double weight) {
  const auto &info = pythia_.info;
  branches_["genWeight"].push_back(weight * info.weight() / roulette_->chance);
  branches_["Generator_product1"].push_back(roulette_->channel.first);
  branches_["Generator_product2"].push_back(roulette_->channel.second);
  branches_["Generator_id1"].push_back(info.id1pdf());
  branches_["Generator_id2"].push_back(info.id2pdf());
  branches_["Generator_x1"].push_back(info.x1pdf());
  branches_["Generator_x2"].push_back(info.x2pdf());
  branches_["Generator_scalePDF"].push_back(info.QFac());
  variations_->append(branches_);
  append_objects(pythia_.event, objects_, branches_);
}

const std::map<Channel, double> &Generator::sum_of_weights() const {
  return roulette_->sum_of_weights;
}

long Generator::hard_events() const { return roulette_->seen; }

// Pythia takes vetoed events out of its cross section; our weights already account for them.
double Generator::cross_section_pb() const {
  const auto &info = pythia_.info;
  return 1e9 * info.sigmaGen() * info.nSelected() / info.nAccepted();
}

}  // namespace hepsift
