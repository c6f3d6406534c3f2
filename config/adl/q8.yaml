# The transverse mass of the hardest light lepton outside the best Z candidate.
include: input.yaml
objects:
  electron: {from: Electron}
  muon: {from: Muon}
  lepton: {from: [electron, muon]}
candidates:
  z:
    pick: {a: lepton, b: lepton}
    where: a_source == b_source && a_charge != b_charge
    best: abs(z_mass - 91.2)
  w: {pick: {third: lepton}, without: z}
cuts:
  three leptons: has_w
histograms:
  mt: {of: "mt(third, MET)", bins: [100, 0, 200]}
