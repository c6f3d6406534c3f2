# The nominal set is Pythia's default, NNPDF2.3 LO. These leading-order sets ship with Pythia, and
# come from the three groups whose sets the paper compares.
variations:
  pdfs: {MSTW2008: 5, CTEQ6L1: 8, NNPDF31: 17}
  scales: true
