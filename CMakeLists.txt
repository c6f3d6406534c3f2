cmake_minimum_required(VERSION 3.24)
project(hepsift LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
add_compile_options(-Wall -Wextra)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_package(libdeflate CONFIG REQUIRED)

find_package(ROOT 6.38 CONFIG REQUIRED)
if(NOT TARGET ROOT::TMVAUtils OR NOT TARGET ROOT::ROOTTMVASofie OR NOT TARGET ROOT::RooFit)
  message(FATAL_ERROR "This ROOT has no TMVA SOFIE or no RooFit. Install root_base from conda-forge.")
endif()

# A wheel uses the ROOT of the environment that it is installed in, and only else the one here.
set(CMAKE_INSTALL_RPATH "$ORIGIN/../../..;${ROOT_LIBRARY_DIR}")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_INSTALL_REMOVE_ENVIRONMENT_RPATH ON)

# One Python module per folder, from the C++ in its kernels/.
function(add_kernels module folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/kernels/*.cxx)
  pybind11_add_module(${module} NO_EXTRAS ${sources})
  target_include_directories(${module} PRIVATE hepsift/kernels)
  target_link_libraries(${module} PRIVATE ${ARGN})
  install(TARGETS ${module} DESTINATION hepsift)
endfunction()

set(basket_libraries ROOT::Tree zstd::libzstd_shared libdeflate::libdeflate_shared)
add_kernels(_core hepsift ${basket_libraries})
add_kernels(_selections selections ${basket_libraries} ROOT::ROOTDataFrame ROOT::ROOTNTuple
            ${CMAKE_DL_LIBS})
target_sources(_selections PRIVATE hepsift/kernels/baskets.cxx)
add_kernels(_models models ROOT::ROOTDataFrame ROOT::TMVAUtils ROOT::ROOTTMVASofie ${CMAKE_DL_LIBS})
# A square root that may set errno is not vectorised.
set_source_files_properties(models/kernels/distance_sums.cxx PROPERTIES COMPILE_OPTIONS
                            "-O3;-fno-math-errno;-ffp-contract=fast")

# Event generation is optional: analysing ntuples needs none of Pythia, FastJet and HepMC.
find_library(PYTHIA_LIBRARY pythia8)
find_library(FASTJET_LIBRARY fastjet)
find_path(PYTHIA_INCLUDE Pythia8/Pythia.h)
find_path(FASTJET_INCLUDE fastjet/ClusterSequence.hh)
find_library(HEPMC_LIBRARY HepMC3)
if(PYTHIA_LIBRARY AND FASTJET_LIBRARY AND HEPMC_LIBRARY AND PYTHIA_INCLUDE AND FASTJET_INCLUDE)
  add_kernels(_pythia simulation ${PYTHIA_LIBRARY} ${FASTJET_LIBRARY} ${HEPMC_LIBRARY})
  target_include_directories(_pythia SYSTEM PRIVATE ${PYTHIA_INCLUDE} ${FASTJET_INCLUDE})
endif()

install(DIRECTORY config data macros DESTINATION hepsift/bundled PATTERN ".*" EXCLUDE)
