// Copies a tree and adds the score of a stored classifier, in plain ROOT:
//
//   root -l -b -q 'macros/apply_classifier.C("results/sneutrino/models/dnn", "in.root",
//   "out.root")'
//
// The tree needs a branch for each of the model's features, and the event key that picks the fold.
// This compiles the headers in the model's folder: use it on models that you trust.
#include <TInterpreter.h>
#include <TSystem.h>

#include <ROOT/RDataFrame.hxx>
#include <fstream>
#include <stdexcept>
#include <string>

void apply_classifier(std::string model, std::string input, std::string output,
                      std::string tree = "Events", std::string event = "event",
                      std::string column = "score") {
  if (!gSystem->AccessPathName(output.c_str()))
    throw std::runtime_error(output + " already exists");
  const std::string folder = model + "/inline";
  std::ifstream manifest(folder + "/classifier.txt");
  std::string engine;
  if (!std::getline(manifest, engine))
    throw std::runtime_error(model + " is not a folder that hepsift train wrote");
  if (engine.find("Network") != engine.npos) gSystem->Load("libROOTTMVASofie");
  if (!gInterpreter->Declare(("#include \"" + folder + "/model.h\"").c_str()))
    throw std::runtime_error("cannot compile " + folder + "/model.h");

  // The classifier's type exists only from here on, so the interpreter makes and calls it.
  const std::string create = "new hepsift::Classifier(R\"path(" + folder +
                             ")path\", hepsift::make_engine<" + engine + ">)";
  const auto address = gInterpreter->Calc(create.c_str());
  if (!address) throw std::runtime_error("cannot load " + folder);
  const std::string classifier = "((hepsift::Classifier *)" + std::to_string(address) + "ul)";
  const auto &features = *(const std::vector<std::string> *)gInterpreter->Calc(
      ("&" + classifier + "->features()").c_str());

  ROOT::RDataFrame frame(tree, input);
  std::string arguments;
  for (const auto &feature : features) {
    if (!frame.HasColumn(feature))
      throw std::runtime_error(input + " has no branch '" + feature + "'");
    arguments += "float(" + feature + "), ";
  }
  if (!frame.HasColumn(event))
    throw std::runtime_error(input + " has no event key '" + event + "'");
  gSystem->Setenv("ROOT_RDF_SNAPSHOT_INFO", "0");
  ROOT::RDF::RSnapshotOptions options;
  options.fCompressionAlgorithm = ROOT::RCompressionSetting::EAlgorithm::kZLIB;  // it has checksums
  options.fCompressionLevel = 1;
  const std::string unfinished = output + ".unfinished" + std::to_string(gSystem->GetPid());
  try {
    frame.Define(column, classifier + "->score((long long)" + event + ", {" + arguments + "})")
        .Snapshot(tree, unfinished, "", options);
  } catch (...) {
    gSystem->Unlink(unfinished.c_str());
    throw;
  }
  if (gSystem->Rename(unfinished.c_str(), output.c_str()))
    throw std::runtime_error("cannot write " + output);
  printf("Wrote '%s' to %s\n", column.c_str(), output.c_str());
}
