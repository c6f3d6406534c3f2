#include "sofie_graph.h"

#include <TMVA/RModel.hxx>
#include <TMVA/ROperator_BasicBinary.hxx>
#include <TMVA/ROperator_Elu.hxx>
#include <TMVA/ROperator_Erf.hxx>
#include <TMVA/ROperator_Gemm.hxx>
#include <TMVA/ROperator_LeakyRelu.hxx>
#include <TMVA/ROperator_Relu.hxx>
#include <TMVA/ROperator_Sigmoid.hxx>
#include <TMVA/ROperator_Tanh.hxx>
#include <iostream>

namespace hepsift {
namespace {

using namespace TMVA::Experimental::SOFIE;

ROperator *make_operator(const Operation &operation) {
  const auto &[type, in, out, alpha] = operation;
  if (type == "Gemm") return new ROperator_Gemm<float>(1, 0, 0, 1, in[0], in[1], out);
  if (type == "Add")
    return new ROperator_BasicBinary<float, EBasicBinaryOperator::Add>(in[0], in[1], out);
  if (type == "Mul")
    return new ROperator_BasicBinary<float, EBasicBinaryOperator::Mul>(in[0], in[1], out);
  if (type == "Relu") return new ROperator_Relu<float>(in[0], out);
  if (type == "LeakyRelu") return new ROperator_LeakyRelu<float>(alpha, in[0], out);
  if (type == "Elu") return new ROperator_Elu<float>(alpha, in[0], out);
  if (type == "Sigmoid") return new ROperator_Sigmoid<float>(in[0], out);
  if (type == "Tanh") return new ROperator_Tanh<float>(in[0], out);
  if (type == "Erf") return new ROperator_Erf<float>(in[0], out);
  throw std::logic_error("no SOFIE operator " + type);
}

}  // namespace

std::string generate_network(const std::string &name, std::size_t inputs,
                             const std::vector<Operation> &operations,
                             std::map<std::string, Tensor> constants,
                             const std::string &weights_path) {
  RModel model(name, "hepsift\n");
  model.AddInputTensorInfo("x", ETensorType::FLOAT, std::vector<std::size_t>{1, inputs});
  model.AddInputTensorName("x");
  for (auto &[tensor, content] : constants)
    model.AddInitializedTensor(tensor, content.first, content.second.data());
  for (const auto &operation : operations)
    model.AddOperator(std::unique_ptr<ROperator>(make_operator(operation)));
  model.AddOutputTensorNameList({std::get<2>(operations.back())});
  model.AddBlasRoutines({"Gemm", "Gemv"});
  std::cout.setstate(std::ios::failbit);  // SOFIE prints blank lines
  model.Generate();
  std::cout.clear();
  model.WriteInitializedTensorsToFile(weights_path);
  return model.ReturnGenerated();
}

}  // namespace hepsift
