// Builds a SOFIE model operator by operator: its Keras parser does not read Keras 3.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace hepsift {

// Type, inputs, output, and the slope or scale of an activation that has one.
using Operation = std::tuple<std::string, std::vector<std::string>, std::string, float>;
using Tensor = std::pair<std::vector<std::size_t>, std::vector<float>>;

// The graph reads the tensor "x" and ends at its last operation. Writes the weights to a file, and
// returns the header that defines TMVA_SOFIE_<name>::Session.
std::string generate_network(const std::string &name, std::size_t inputs,
                             const std::vector<Operation> &operations,
                             std::map<std::string, Tensor> constants,
                             const std::string &weights_path);

}  // namespace hepsift
