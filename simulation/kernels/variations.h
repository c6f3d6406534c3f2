// Factors that reweight an event to other parton densities and scales.
#pragma once

#include <Pythia8/Pythia.h>

#include <array>

#include "truth_objects.h"

namespace hepsift {

struct VariationSettings {
  std::map<std::string, std::string> pdfs;  // a name, and its value of PDF:pSet
  bool scales;
};

class Variations {
 public:
  static void prepare(Pythia8::Pythia &pythia, const VariationSettings &settings);

  // After `prepare` and Pythia's init.
  Variations(Pythia8::Pythia &pythia, const VariationSettings &settings);

  // Directly after the shower, before any repeated decay can add to its weights.
  void evaluate();
  void append(Branches &out) const;

 private:
  using Beams = std::array<Pythia8::PDFPtr, 2>;

  double luminosity(const Beams &beams, double scale_factor) const;

  const Pythia8::Info &info_;
  bool scales_;
  Beams nominal_;
  std::map<std::string, Beams> others_;
  std::map<std::string, double> factors_;
};

}  // namespace hepsift
