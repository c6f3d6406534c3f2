// Decays each particle several times to find the chance that an event shows a signature.
#pragma once

#include <Pythia8/Pythia.h>

#include <map>
#include <vector>

#include "signature.h"

namespace hepsift {

struct DecayFilter {
  Signature signature;
  int tau_repeats, heavy_flavour_repeats;
  double least_weight;
};

// The trials run inside the event itself, so taus keep Pythia's spin correlations.
class RepeatedDecays {
 public:
  RepeatedDecays(Pythia8::Pythia &pythia, const DecayFilter &filter, bool visible_taus)
      : pythia_(pythia), event_(pythia.event), filter_(filter), visible_taus_(visible_taus) {}

  // Returns the event's weight. Unless that is 0, one passing outcome is left in the event.
  double run();

 private:
  struct Outcome {
    std::vector<std::pair<int, Pythia8::Particle>> parents;
    std::vector<Pythia8::Particle> products;
  };
  // All combinations of trials that give the same leptons, and a fair draw from among them.
  struct Combinations {
    double share = 0;
    std::vector<int> drawn;
  };

  bool can_matter(int index) const;
  void count_leptons(int index, LeptonCounts &counts) const;
  void repeat(int index, int times);
  void restore(const Outcome &outcome, int original_size);

  Pythia8::Pythia &pythia_;
  Pythia8::Event &event_;
  DecayFilter filter_;
  bool visible_taus_;
  std::vector<int> taus_;
  std::vector<bool> tried_;
  std::vector<Outcome> outcomes_;
  std::map<LeptonCounts, Combinations> combinations_;
};

}  // namespace hepsift
