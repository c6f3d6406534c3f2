// Seeded NanoAOD-like events. As in real files, each lepton is usually also a jet.
#include <TFile.h>
#include <TRandom3.h>
#include <TTree.h>

#include <ROOT/RNTupleImporter.hxx>
#include <algorithm>
#include <functional>
#include <string>

struct Collection {
  static constexpr int kMost = 40;
  int n, charge[kMost];
  float pt[kMost], eta[kMost], phi[kMost], mass[kMost], tag[kMost];

  Collection(TTree &tree, std::string name) {
    tree.Branch(("n" + name).c_str(), &n);
    const auto add = [&](std::string field, void *values, const char *type) {
      field = name + "_" + field;
      tree.Branch(field.c_str(), values, (field + "[n" + name + "]/" + type).c_str());
    };
    add("pt", pt, "F"), add("eta", eta, "F"), add("phi", phi, "F"), add("mass", mass, "F");
    name == "Jet" ? add("btagCSVV2", tag, "F") : add("charge", charge, "I");
  }

  void draw(TRandom &random, double mean, double least_pt, double slope) {
    n = std::min<int>(random.Poisson(mean), kMost);
    for (int i = 0; i < n; ++i) {
      pt[i] = least_pt + random.Exp(slope), mass[i] = random.Exp(2);
      eta[i] = random.Gaus(0, 1.6), phi[i] = random.Uniform(-M_PI, M_PI);
      tag[i] = random.Rndm(), charge[i] = tag[i] < 0.5 ? 1 : -1;
    }
    std::sort(pt, pt + n, std::greater<float>());
  }
};

void make_events(const char *path, long events, int compression) {
  TFile file(path, "RECREATE", "", compression);
  TTree tree("Events", "");
  ULong64_t event;
  float weight, met_pt, met_phi;
  tree.Branch("event", &event), tree.Branch("genWeight", &weight);
  tree.Branch("MET_pt", &met_pt), tree.Branch("MET_phi", &met_phi);
  Collection electrons(tree, "Electron"), muons(tree, "Muon"), taus(tree, "Tau"), jets(tree, "Jet");
  TRandom3 random(1);
  for (event = 0; event < ULong64_t(events); ++event) {
    weight = random.Rndm() < 0.1 ? -1.5 : 1.5;
    met_pt = random.Exp(50), met_phi = random.Uniform(-M_PI, M_PI);
    jets.draw(random, 4, 15, 40);
    int jet = 0;
    for (auto *leptons : {&taus, &muons, &electrons}) {
      leptons->draw(random, 0.8, 8, 25);
      for (int i = 0; i < leptons->n && jet < jets.n; ++i)
        if (random.Rndm() < 0.7) {
          jets.eta[jet] = leptons->eta[i] + random.Gaus(0, 0.1), jets.phi[jet] = leptons->phi[i];
          ++jet;
        }
    }
    tree.Fill();
  }
  file.Write();
}

void make_events(const char *path, const char *tree_file) {
  auto importer = ROOT::Experimental::RNTupleImporter::Create(tree_file, "Events", path);
  importer->SetIsQuiet(true);
  importer->Import();
}
