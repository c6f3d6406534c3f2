// Reads RNTuple fields that hold a number, or a list of numbers, per entry.
#include <ROOT/RNTupleReader.hxx>
#include <ROOT/RNTupleView.hxx>

#include "input.h"
#include "root_io.h"

namespace hepsift {
namespace {

constexpr Entry kBlockEntries = 4096;

template <class T>
class FieldBranch : public BufferedBranch<T> {
 public:
  FieldBranch(ROOT::RNTupleReader &reader, std::string name, bool is_array,
              std::optional<double> missing)
      : BufferedBranch<T>(missing), reader_(reader), name_(std::move(name)), is_array_(is_array) {}

 private:
  void load(Entry entry) override try {
    if (!items_ && is_array_) {
      lists_.emplace(reader_.GetCollectionView(name_));
      items_.emplace(lists_->template GetView<T>("_0"));
    } else if (!items_) {
      items_.emplace(reader_.GetView<T>(name_));
    }
    const Entry end = std::min<Entry>(entry + kBlockEntries, reader_.GetNEntries());
    this->buffer.clear();
    this->offsets.assign(1, 0);
    for (Entry i = entry; i < end; ++i) {
      if (is_array_)
        for (auto item : lists_->GetCollectionRange(i)) this->buffer.push_back((*items_)(item));
      else
        this->buffer.push_back((*items_)(i));
      this->offsets.push_back(this->buffer.size());
    }
    this->publish(entry, end);
  } catch (const ROOT::RException &) {
    throw ReadError("field '" + name_ + "' is damaged");
  }

  ROOT::RNTupleReader &reader_;
  std::string name_;
  bool is_array_;
  std::optional<ROOT::RNTupleCollectionView> lists_;
  std::optional<ROOT::RNTupleView<T>> items_;
};

std::string number_type(const std::string &name) {
  if (name == "bool") return name;
  if (name == "float") return "float32";
  if (name == "double") return "float64";
  if (name.starts_with("std::int") || name.starts_with("std::uint"))
    return name.substr(5, name.size() - 7);
  return "";
}

class NtupleInput : public Input {
 public:
  NtupleInput(const std::string &path, const std::string &name, std::optional<double> missing)
      : missing_(missing) {
    RootErrors quiet;  // the experiments' classes have no dictionaries here
    reader_ = ROOT::RNTupleReader::Open(name, path);
    const auto &descriptor = reader_->GetDescriptor();
    for (const auto &field : descriptor.GetTopLevelFields()) {
      const bool is_array = field.GetStructure() == ROOT::ENTupleStructure::kCollection;
      const auto &item = is_array ? descriptor.GetFieldDescriptor(field.GetLinkIds()[0]) : field;
      const auto type = number_type(item.GetTypeName());
      // ATLAS writes ':' where its TTrees have '.'. Both spellings work.
      auto dotted = field.GetFieldName();
      std::ranges::replace(dotted, ':', '.');
      fields_[dotted] = fields_[field.GetFieldName()] = field.GetFieldName();
      schema_[dotted] = schema_[field.GetFieldName()] =
          type.empty() ? "?its type is " + field.GetTypeName() : type + (is_array ? "[]" : "");
    }
  }

  Entry entries() const override { return reader_->GetNEntries(); }
  Schema schema() const override { return schema_; }

  std::unique_ptr<Branch> branch(const std::string &name) override {
    const auto &stored = schema_.at(name);
    std::unique_ptr<Branch> reader;
    for_each_number_type([&]<class T>(T, const std::string &type, char) {
      if (stored == type || stored == type + "[]")
        reader =
            std::make_unique<FieldBranch<T>>(*reader_, fields_.at(name), stored != type, missing_);
      return bool(reader);
    });
    return reader;
  }

 private:
  std::unique_ptr<ROOT::RNTupleReader> reader_;
  std::optional<double> missing_;
  Schema schema_;
  std::map<std::string, std::string> fields_;
};

}  // namespace

std::unique_ptr<Input> open_ntuple(const std::string &path, const std::string &name,
                                   std::optional<double> missing) {
  return std::make_unique<NtupleInput>(path, name, missing);
}

}  // namespace hepsift
