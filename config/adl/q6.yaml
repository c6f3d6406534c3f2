# The three jets whose mass is closest to the top's: their pT, and their highest b tag.
include: input.yaml
objects:
  jet: {from: Jet, define: {tag: btagCSVV2}}  # btagDeepFlavB in newer files
candidates:
  top:
    pick: {a: jet, b: jet, c: jet}
    where: a_index < b_index && b_index < c_index  # each set of three once
    best: abs(top_mass - 172.5)
cuts:
  three jets: has_top
histograms:
  trijet pT: {of: top_pt, bins: [100, 0, 200]}
  b tag: {of: "max(a_tag, max(b_tag, c_tag))", bins: [100, 0, 1]}
