#include "repeated_decays.h"

namespace hepsift {

// No decay product has more transverse mass than its parent, so softer particles can wait.
bool RepeatedDecays::can_matter(int index) const {
  const auto &particle = event_[index];
  return particle.isFinal() && particle.mT() >= filter_.signature.min_pt && particle.canDecay() &&
         particle.mayDecay();
}

void RepeatedDecays::count_leptons(int index, LeptonCounts &counts) const {
  Pythia8::Vec4 p;
  if (lepton_momentum(event_, index, visible_taus_, p))
    filter_.signature.count(event_[index].id(), p, counts);
}

void RepeatedDecays::repeat(int index, int times) {
  const int size = event_.size();
  // Decaying a tau also decays the one whose spin is correlated with it.
  std::vector<std::pair<int, Pythia8::Particle>> before{{index, event_[index]}};
  if (event_[index].idAbs() == kTau)
    for (int other : taus_)
      if (other != index && !tried_[other]) before.emplace_back(other, event_[other]);

  std::map<LeptonCounts, std::pair<int, int>> seen;  // how often, and the first such outcome
  for (int trial = 0; trial < times; ++trial) {
    pythia_.moreDecays(index);
    for (int i = size; i < event_.size(); ++i)
      if (can_matter(i)) pythia_.moreDecays(i);

    LeptonCounts counts{};
    Outcome outcome;
    for (const auto &[i, particle] : before) {
      if (event_[i].isFinal()) continue;
      tried_[i] = true;
      count_leptons(i, counts);
      outcome.parents.emplace_back(i, event_[i]);
    }
    for (int i = size; i < event_.size(); ++i) count_leptons(i, counts);

    auto &[frequency, first] = seen[counts];
    if (frequency++ == 0) {
      for (int i = size; i < event_.size(); ++i) outcome.products.push_back(event_[i]);
      first = outcomes_.size();
      outcomes_.push_back(std::move(outcome));
    }
    event_.popBack(event_.size() - size);
    for (const auto &[i, particle] : before) event_[i] = particle;
  }

  std::map<LeptonCounts, Combinations> extended;
  for (const auto &[so_far, earlier] : combinations_)
    for (const auto &[counts, tally] : seen) {
      auto &target = extended[filter_.signature.add(so_far, counts)];
      const double share = earlier.share * tally.first / times;
      target.share += share;
      if (pythia_.rndm.flat() * target.share <= share) {
        target.drawn = earlier.drawn;
        target.drawn.push_back(tally.second);
      }
    }
  combinations_ = std::move(extended);
}

void RepeatedDecays::restore(const Outcome &outcome, int original_size) {
  const int last = original_size - 1, shift = event_.size() - original_size;
  for (auto [index, particle] : outcome.parents) {
    particle.offsetHistory(last, shift, last, shift);
    event_[index] = particle;
  }
  for (auto particle : outcome.products) {
    particle.offsetHistory(last, shift, last, shift);
    event_.append(particle);
  }
}

double RepeatedDecays::run() {
  const int size = event_.size();
  LeptonCounts present{};
  taus_.clear();
  for (int i = 0; i < size; ++i) {
    count_leptons(i, present);
    if (event_[i].isFinal() && event_[i].idAbs() == kTau) taus_.push_back(i);
  }
  tried_.assign(size, false);
  outcomes_.clear();
  combinations_ = {{present, {1.0, {}}}};

  for (int i : taus_)
    if (!tried_[i] && can_matter(i)) repeat(i, filter_.tau_repeats);

  for (int i = 0; i < size; ++i) {
    if (tried_[i] || !can_matter(i)) continue;
    const int quark = event_[i].isHadron() ? event_[i].particleDataEntry().heaviestQuark() : 0;
    // Charm gives a hard tau far less often than bottom does.
    const int times = std::abs(quark) == 5   ? filter_.heavy_flavour_repeats
                      : std::abs(quark) == 4 ? (filter_.heavy_flavour_repeats + 4) / 5
                                             : 1;
    repeat(i, times);
  }

  double share = 0;
  const Combinations *chosen = nullptr;
  for (const auto &[counts, candidates] : combinations_) {
    if (filter_.signature.missing(counts) > 0) continue;
    share += candidates.share;
    if (pythia_.rndm.flat() * share <= candidates.share) chosen = &candidates;
  }
  if (!chosen || pythia_.rndm.flat() * filter_.least_weight > share) return 0;

  for (int outcome : chosen->drawn) restore(outcomes_[outcome], size);
  pythia_.moreDecays();
  return std::max(share, filter_.least_weight);
}

}  // namespace hepsift
