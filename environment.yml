# The environment that ./run creates. It also works with conda, mamba or micromamba.
name: hepsift
channels:
  - conda-forge
dependencies:
  - python 3.11.*
  - root_base 6.38.04.*
  # training
  - py-xgboost ==3.4.2 cpu*
  - tensorflow ==2.19.1 cpu*
  - keras 3.15.1.*
  - scikit-learn 1.9.1.*
  - optuna 4.8.0.*
  # numerics and tables
  - numpy 2.4.6.*
  - scipy 1.17.1.*
  - pyhf 0.7.6.*
  - pyarrow 23.0.0.*
  # config and command line
  - pyyaml 6.0.3.*
  - pydantic 2.14.1.*
  - typer 0.27.3.*
  - rich 15.0.0.*
  # plots and report
  - matplotlib-base 3.11.2.*
  - jinja2 3.1.6.*
  # event generation
  - pythia8 8.312.*
  - fastjet-cxx-devel 3.5.2.*
  - hepmc3 3.3.1.*
  # corrections, other people's networks, remote files and clusters
  - correctionlib 2.8.0.*
  - onnx 1.20.0.*
  - onnxruntime ==1.26.0 *cpu
  - xrootd 5.9.*
  - distributed 2026.8.0.*
  # build
  - zstd 1.5.*
  - libdeflate 1.25.*
  - cxx-compiler 1.11.0.*
  - cmake 4.4.4.*
  - ninja 1.13.2.*
  - scikit-build-core 1.1.1.*
  - pybind11 3.0.*
  - pip 26.2.1.*
  # checks, and the peers of tests and benchmarks
  - pytest 9.1.1.*
  - pytest-xdist 3.8.0.*
  - hypothesis 6.170.1.*
  - ruff 0.16.9.*
  - mypy 2.3.0.*
  - types-pyyaml 6.0.12.20260815.*
  - uproot 5.7.2.*
  - awkward 2.9.0.*
  - dcor 0.7.*
  - psutil 7.*
