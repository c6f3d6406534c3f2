// Runs Pythia and keeps the books that normalise its events.
#pragma once

#include <Pythia8/Pythia.h>

#include <memory>
#include <optional>

#include "repeated_decays.h"
#include "truth_objects.h"
#include "variations.h"

namespace hepsift {

using Channel = std::pair<int, int>;  // the first two outgoing particles, lower PDG code first

struct RouletteRule {
  Signature signature;
  double keep;
};

class HardProcessRoulette;

class Generator {
 public:
  Generator(const std::vector<std::string> &settings, const std::string &slha,
            const std::string &lhe, ObjectSettings objects, std::vector<RouletteRule> roulette,
            std::optional<DecayFilter> filter, const VariationSettings &variations);

  // Stores `events` more events. Throws when `patience` hard events in a row give none.
  void generate(int events, long patience);

  // Showers every event of the LHE file that the settings name.
  void shower_file();

  const Branches &branches() const { return branches_; }
  // Over every hard event, stored or not.
  const std::map<Channel, double> &sum_of_weights() const;
  long hard_events() const;
  double cross_section_pb() const;

 private:
  void store(double weight);

  Pythia8::Pythia pythia_{"", false};
  ObjectSettings objects_;
  std::shared_ptr<HardProcessRoulette> roulette_;
  std::optional<RepeatedDecays> decays_;
  std::optional<Variations> variations_;
  Branches branches_;
};

}  // namespace hepsift
