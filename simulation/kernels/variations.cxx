#include "variations.h"

#include <stdexcept>

namespace hepsift {

void Variations::prepare(Pythia8::Pythia &pythia, const VariationSettings &settings) {
  if (!settings.scales) return;
  pythia.readString("UncertaintyBands:doVariations = on");
  pythia.settings.wvec("UncertaintyBands:List",
                       {"up fsr:muRfac=2.0 isr:muRfac=2.0", "down fsr:muRfac=0.5 isr:muRfac=0.5"});
}

Variations::Variations(Pythia8::Pythia &pythia, const VariationSettings &settings)
    : info_(pythia.info), scales_(settings.scales) {
  if (!scales_ && settings.pdfs.empty()) return;
  const auto load = [&](int sequence) -> Beams {
    return {pythia.getPDFPtr(info_.idA(), sequence, "A"),
            pythia.getPDFPtr(info_.idB(), sequence, "B")};
  };
  nominal_ = load(pythia.flag("PDF:useHard") ? 2 : 1);
  const auto own = pythia.word("PDF:pSet"), own_second = pythia.word("PDF:pSetB");
  for (const auto &[name, set] : settings.pdfs) {
    pythia.settings.word("PDF:pSet", set);
    pythia.settings.word("PDF:pSetB", set);
    for (const auto &pdf : others_[name] = load(1))
      if (!pdf || !pdf->isSetup()) throw std::runtime_error("Pythia has no PDF set '" + set + "'");
  }
  pythia.settings.word("PDF:pSet", own);
  pythia.settings.word("PDF:pSetB", own_second);
}

double Variations::luminosity(const Beams &beams, double scale_factor) const {
  const double squared = info_.Q2Fac() * scale_factor * scale_factor;
  return beams[0]->xf(info_.id1pdf(), info_.x1pdf(), squared) *
         beams[1]->xf(info_.id2pdf(), info_.x2pdf(), squared);
}

void Variations::evaluate() {
  if (!nominal_[0]) return;
  const double nominal = luminosity(nominal_, 1);
  for (const auto &[name, beams] : others_)
    factors_["pdf_" + name] = luminosity(beams, 1) / nominal;
  if (!scales_) return;
  factors_["muF_up"] = luminosity(nominal_, 2) / nominal;
  factors_["muF_down"] = luminosity(nominal_, 0.5) / nominal;
  for (int group = 0; group < info_.nWeightGroups(); ++group)
    if (const auto name = info_.getGroupName(group); name == "up" || name == "down")
      factors_["shower_" + name] = info_.getGroupWeight(group) / info_.weight();
}

void Variations::append(Branches &out) const {
  for (const auto &[name, factor] : factors_) out["Weight_" + name].push_back(factor);
}

}  // namespace hepsift
