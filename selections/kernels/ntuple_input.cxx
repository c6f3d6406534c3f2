// Reads RNTuple fields that hold a number, or a list of numbers, per entry.
#include <ROOT/RNTupleReader.hxx>
#include <ROOT/RNTupleView.hxx>

#include "input.h"
#include "root_io.h"

namespace hepsift {
namespace {

constexpr Entry kBlockEntries = 4096;

template <class T>
class FieldBranch : public CheckedBranch<T> {
 public:
  FieldBranch(ROOT::RNTupleReader &reader, std::string name, bool is_array,
              std::optional<double> missing)
      : CheckedBranch<T>(missing), reader_(reader), name_(std::move(name)), is_array_(is_array) {}

 private:
  void load(Entry entry) override try {
    if (!items_) {
      if (is_array_) lists_.emplace(reader_.GetCollectionView(name_));
      items_.emplace(is_array_ ? lists_->template GetView<T>("_0") : reader_.GetView<T>(name_));
      bulk_.emplace(items_->CreateBulk());
    }
    // A bulk read cannot cross from one cluster to the next.
    const auto &cluster = cluster_of(entry);
    const Entry first = cluster.GetFirstEntryIndex();
    const Entry end = std::min<Entry>(entry + kBlockEntries, first + cluster.GetNEntries());
    ROOT::RNTupleLocalIndex start(cluster.GetId(), entry - first);
    std::size_t count = end - entry;
    if (is_array_) {
      offsets_in_use_.resize(count + 1);
      for (std::size_t i = 0; i < count; ++i)
        offsets_in_use_[i + 1] = offsets_in_use_[i] + lists_->GetCollectionRange(start + i).size();
      start = *lists_->GetCollectionRange(start).begin(), count = offsets_in_use_[count];
    }
    auto *values = static_cast<T *>(count ? bulk_->ReadBulk(start, nullptr, count) : nullptr);
    this->publish(entry, end, values, count, offsets_in_use_.data());
  } catch (const ROOT::RException &) {
    throw ReadError("field '" + name_ + "' is damaged");
  }

  const ROOT::RClusterDescriptor &cluster_of(std::uint64_t entry) const {
    for (const auto &cluster : reader_.GetDescriptor().GetClusterIterable())
      if (entry - cluster.GetFirstEntryIndex() < cluster.GetNEntries()) return cluster;
    throw ReadError("field '" + name_ + "' is damaged");
  }

  ROOT::RNTupleReader &reader_;
  std::string name_;
  bool is_array_;
  std::optional<ROOT::RNTupleCollectionView> lists_;
  std::optional<ROOT::RNTupleView<T>> items_;
  std::optional<ROOT::RFieldBase::RBulkValues> bulk_;
  std::vector<std::uint32_t> offsets_in_use_;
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
    ROOT::RNTupleReadOptions options;
    // Reading ahead would fetch whole clusters for a part of one. Over a network it still pays.
    if (path.find("://") == path.npos)
      options.SetClusterCache(ROOT::RNTupleReadOptions::EClusterCache::kOff);
    reader_ = ROOT::RNTupleReader::Open(name, path, options);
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
