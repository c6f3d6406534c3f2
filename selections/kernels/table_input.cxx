// Serves a table that is already in memory.
#include "input.h"

namespace hepsift {
namespace {

template <class T>
class TableBranch : public Branch {
 public:
  template <class Stored>
  explicit TableBranch(const std::vector<Stored> &column) : column_(column.begin(), column.end()) {
    end_ = column_.size();
    values_ = column_.data();
  }

 private:
  void load(Entry) override { throw ReadError("it changed while it was being read"); }
  std::vector<T> column_;
};

class TableInput : public Input {
 public:
  explicit TableInput(std::shared_ptr<const Table> table) : table_(std::move(table)) {}

  Entry entries() const override { return table_->rows; }

  Schema schema() const override {
    Schema schema;
    for (const auto &column : table_->numbers) schema[column.first] = "float64";
    for (const auto &column : table_->integers) schema[column.first] = "int64";
    for (const auto &column : table_->texts) schema[column.first] = "text";
    return schema;
  }

  std::unique_ptr<Branch> branch(const std::string &name) override {
    if (table_->numbers.contains(name))
      return std::make_unique<TableBranch<double>>(table_->numbers.at(name));
    if (table_->integers.contains(name))
      return std::make_unique<TableBranch<long long>>(table_->integers.at(name));
    return std::make_unique<TableBranch<std::string_view>>(table_->texts.at(name));
  }

 private:
  std::shared_ptr<const Table> table_;
};

}  // namespace

std::unique_ptr<Input> open_table(std::shared_ptr<const Table> table) {
  return std::make_unique<TableInput>(std::move(table));
}

}  // namespace hepsift
