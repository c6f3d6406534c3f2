// Refits and draws a workspace of hepsift's, in plain ROOT:
//
//   root -l -b -q 'macros/refit.C("results/sneutrino/workspace.root", "point12_dnn", "fit.png")'
//
// Without a name it takes the file's first workspace. It fits the observed data if there is any,
// else the Asimov data. "CombinedConfig" as the fourth argument fits the yield as well as the
// shape.
#include <RooAbsPdf.h>
#include <RooDataSet.h>
#include <RooFitResult.h>
#include <RooMsgService.h>
#include <RooRealVar.h>
#include <RooStats/ModelConfig.h>
#include <RooWorkspace.h>
#include <TCanvas.h>
#include <TFile.h>
#include <TH1D.h>
#include <TLegend.h>

#include <memory>
#include <stdexcept>

// Spreads each of the templates' uneven cells over even bins.
TH1D *even_bins(const char *name, const TH1 &cells) {
  const auto *axis = cells.GetXaxis();
  auto *even = new TH1D(name, ";Score;Events", 25, axis->GetXmin(), axis->GetXmax());
  for (int bin = 1; bin <= even->GetNbinsX(); ++bin)
    for (int cell = 1; cell <= axis->GetNbins(); ++cell) {
      const double overlap = std::min(axis->GetBinUpEdge(cell), even->GetBinLowEdge(bin + 1)) -
                             std::max(axis->GetBinLowEdge(cell), even->GetBinLowEdge(bin));
      if (overlap > 0)
        even->AddBinContent(bin, cells.GetBinContent(cell) * overlap / axis->GetBinWidth(cell));
    }
  return even;
}

TH1D empty_cells(RooRealVar &score) {
  TH1D cells("cells", "", score.getBins(), score.getBinning().array());
  cells.SetDirectory(nullptr);
  return cells;
}

TH1D *expected_events(const char *name, RooAbsPdf &pdf, RooRealVar &score, int colour) {
  TH1D cells = empty_cells(score);
  const RooArgSet observables{score};
  for (int cell = 1; cell <= cells.GetNbinsX(); ++cell) {
    score.setVal(cells.GetBinCenter(cell));
    cells.SetBinContent(
        cell, pdf.expectedEvents(observables) * pdf.getVal(observables) * cells.GetBinWidth(cell));
  }
  auto *even = even_bins(name, cells);
  even->SetLineColor(colour);
  even->SetLineWidth(2);
  return even;
}

void refit(const char *path, const char *name = "", const char *plot = "",
           const char *config_name = "ModelConfig") {
  using namespace RooFit;
  RooMsgService::instance().setGlobalKillBelow(WARNING);
  auto *file = TFile::Open(path);
  if (!file) throw std::runtime_error(std::string("cannot open ") + path);
  auto *workspace =
      file->Get<RooWorkspace>(*name ? name : file->GetListOfKeys()->First()->GetName());
  auto *config =
      workspace ? dynamic_cast<RooStats::ModelConfig *>(workspace->obj(config_name)) : nullptr;
  if (!config) {
    file->ls();
    throw std::runtime_error(std::string("there is no workspace '") + name + "' with a " +
                             config_name);
  }
  auto *data =
      workspace->data("observed") ? workspace->data("observed") : workspace->data("asimov");
  auto &pdf = *config->GetPdf();
  auto &score = *workspace->var("score");
  auto &parameter = *static_cast<RooRealVar *>(config->GetParametersOfInterest()->first());
  auto &events = *workspace->pdf(TString(pdf.GetName()) + "_events");

  // Asimov weights are event counts, so the errors need no correction for weights.
  const auto fit = [&] {
    std::unique_ptr<RooFitResult> result{
        pdf.fitTo(*data, Extended(), GlobalObservables(*config->GetGlobalObservables()),
                  SumW2Error(false), PrintLevel(-1), PrintEvalErrors(-1), Save())};
    if (result->status() != 0) throw std::runtime_error("the fit failed");
    for (auto *term : workspace->allPdfs())
      if (TString(term->GetName()).EndsWith("_constraint") &&
          static_cast<RooAbsPdf *>(term)->getVal() < 1e-250)
        throw std::runtime_error("the signal is so large that RooFit's constraints underflow");
    return result->minNll();
  };
  const double best = fit(), value = parameter.getVal(), error = parameter.getError();
  auto *with_signal = expected_events("with_signal", events, score, kRed + 1);
  parameter.setVal(0);
  parameter.setConstant();
  const double null = fit();
  auto *without_signal = expected_events("without_signal", events, score, kAzure + 1);
  printf("%s, %s data: %s = %.6g +- %.3g, z = %.4f\n", workspace->GetName(), data->GetName(),
         parameter.GetName(), value, error, std::sqrt(2 * std::max(0.0, null - best)));

  TH1D cells = empty_cells(score);
  data->fillHistogram(&cells, RooArgList{score});
  const bool observed = !data->isWeighted();
  auto *points = even_bins("points", observed ? empty_cells(score) : cells);
  if (observed) data->fillHistogram(points, RooArgList{score});
  points->SetStats(false);
  points->SetMarkerStyle(20);
  points->SetLineColor(kBlack);
  auto *canvas = new TCanvas("fit", workspace->GetName(), 800, 600);
  canvas->SetLogy();
  points->SetMinimum(std::max(0.1, without_signal->GetMinimum() / 2));
  points->Draw("E X0");
  with_signal->Draw("HIST SAME");
  without_signal->Draw("HIST SAME");
  auto *legend = new TLegend(0.4, 0.72, 0.7, 0.88);
  legend->SetBorderSize(0);
  legend->AddEntry(points, observed ? "data" : "Asimov data", "pe");
  legend->AddEntry(with_signal, "best fit", "l");
  legend->AddEntry(without_signal, "fit without signal", "l");
  legend->Draw();
  if (*plot) canvas->SaveAs(plot);
}
