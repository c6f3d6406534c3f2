// A tree with its friends.
#include "input.h"

namespace hepsift {
namespace {

class FalseBranch : public Branch {
  void load(Entry entry) override { begin_ = entry, end_ = entry + kBlock, values_ = flags_; }

  static constexpr int kBlock = 4096;
  bool flags_[kBlock] = {};
};

class JoinedInput : public Input {
 public:
  JoinedInput(std::vector<std::unique_ptr<Input>> inputs, const std::vector<std::string> &absent)
      : inputs_(std::move(inputs)) {
    for (const auto &input : inputs_) {
      if (input->entries() != entries())
        throw std::runtime_error("it has " + std::to_string(entries()) +
                                 " entries, but its friend " + std::to_string(input->entries()));
      for (const auto &[name, type] : input->schema())
        if (schema_.emplace(name, type).second) owners_[name] = input.get();
    }
    for (const auto &name : absent) schema_.emplace(name, "bool");
  }

  Entry entries() const override { return inputs_[0]->entries(); }
  std::vector<Entry> clusters() const override { return inputs_[0]->clusters(); }
  Schema schema() const override { return schema_; }

  std::unique_ptr<Branch> branch(const std::string &name) override {
    if (owners_.contains(name)) return owners_.at(name)->branch(name);
    return std::make_unique<FalseBranch>();
  }

 private:
  std::vector<std::unique_ptr<Input>> inputs_;
  Schema schema_;
  std::map<std::string, Input *> owners_;
};

}  // namespace

std::unique_ptr<Input> join_inputs(std::vector<std::unique_ptr<Input>> inputs,
                                   std::vector<std::string> absent) {
  return std::make_unique<JoinedInput>(std::move(inputs), absent);
}

}  // namespace hepsift
