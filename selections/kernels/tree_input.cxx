// Reads TTrees a whole basket at a time, which avoids TTreeReader's cost per entry and branch.
#include <TBasket.h>
#include <TBranchElement.h>
#include <TClass.h>
#include <TKey.h>
#include <TLeaf.h>
#include <TMath.h>
#include <TTree.h>
#include <TVirtualStreamerInfo.h>

#include <bit>
#include <cstring>

#include "input.h"
#include "root_io.h"

namespace hepsift {
namespace {

const std::map<std::string, std::string> kTypes{
    {"Bool_t", "bool"},      {"bool", "bool"},
    {"Char_t", "int8"},      {"char", "int8"},
    {"UChar_t", "uint8"},    {"unsigned char", "uint8"},
    {"Short_t", "int16"},    {"short", "int16"},
    {"UShort_t", "uint16"},  {"Int_t", "int32"},
    {"int", "int32"},        {"unsigned short", "uint16"},
    {"UInt_t", "uint32"},    {"unsigned int", "uint32"},
    {"Long64_t", "int64"},   {"Long_t", "int64"},
    {"long", "int64"},       {"ULong64_t", "uint64"},
    {"ULong_t", "uint64"},   {"unsigned long", "uint64"},
    {"Float_t", "float32"},  {"float", "float32"},
    {"Double_t", "float64"}, {"double", "float64"}};

// Each entry of a std::vector starts with its byte count, a version and its length.
constexpr int kVectorHeaderBytes = 10;

struct Layout {
  std::string type;
  bool is_array = false;
  int header_bytes = 0;
  bool is_text = false;  // a list of strings, which is read as its bytes
};

// The members of a split object, or of the objects in a split collection.
Layout member_layout(TBranchElement &branch) {
  constexpr int kClonesMember = 31, kCollectionMember = 41, kLastNumber = 18;
  const bool in_list = branch.GetType() == kClonesMember || branch.GetType() == kCollectionMember;
  const std::string name = branch.GetTypeName();
  const int stored = branch.GetStreamerType();
  if (!branch.GetListOfBranches()->IsEmpty()) return {"?it is an object. Use one of its members"};
  if (kTypes.contains(name) && branch.GetID() >= 0 && stored > 0 && stored <= kLastNumber &&
      stored != TVirtualStreamerInfo::kBits && stored != TVirtualStreamerInfo::kCharStar &&
      stored != TVirtualStreamerInfo::kDouble32 && (in_list || branch.GetType() == 0))
    return {kTypes.at(name), in_list};
  for (const std::string list : {"vector<", "ROOT::VecOps::RVec<"}) {
    if (in_list || !name.starts_with(list)) continue;
    const auto item = name.substr(list.size(), name.size() - list.size() - 1);
    if (kTypes.contains(item)) return {kTypes.at(item), true, kVectorHeaderBytes};
    if (item == "string") return {"uint8", true, kVectorHeaderBytes, true};
  }
  return {"?its type is " + name};
}

Layout layout_of(TBranch &branch) {
  if (branch.IsA() == TBranchElement::Class())
    return member_layout(static_cast<TBranchElement &>(branch));
  if (branch.IsA() != TBranch::Class() || branch.GetNleaves() != 1)
    return {"?its type is a list of leaves"};
  const auto *leaf = static_cast<TLeaf *>(branch.GetListOfLeaves()->At(0));
  const std::string name = leaf->InheritsFrom("TLeafC") ? "string" : leaf->GetTypeName();
  if (!kTypes.contains(name)) return {"?its type is " + name};
  return {kTypes.at(name), leaf->GetLeafCount() || std::strchr(leaf->GetTitle(), '[')};
}

template <class T>
[[gnu::always_inline]] inline void from_big_endian(const char *bytes, std::size_t count,
                                                   T *values) {
  static_assert(std::endian::native == std::endian::little);
  auto *out = reinterpret_cast<char *>(values);
  for (std::size_t i = 0; i < count; ++i)
    for (std::size_t byte = 0; byte < sizeof(T); ++byte)
      out[i * sizeof(T) + byte] = bytes[i * sizeof(T) + sizeof(T) - 1 - byte];
}

template <class T>
#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
void decode(const char *__restrict bytes, std::size_t count, T *__restrict values) {
  from_big_endian(bytes, count, values);
}

template <class T>
class BasketBranch : public BufferedBranch<T> {
 public:
  BasketBranch(TBranch &branch, Layout layout, std::optional<double> missing)
      : BufferedBranch<T>(missing), branch_(branch), layout_(std::move(layout)) {}

 private:
  void require(bool healthy) const {
    if (!healthy) throw ReadError(std::string("branch '") + branch_.GetName() + "' is damaged");
  }

  void load(Entry entry) override {
    const auto *firsts = branch_.GetBasketEntry();
    const int index = TMath::BinarySearch<Long64_t>(branch_.GetWriteBasket() + 1, firsts, entry);
    TBasket *basket = entry < branch_.GetEntries() ? branch_.GetBasket(index) : nullptr;
    require(basket && basket->GetBufferRef() && entry < firsts[index] + basket->GetNevBuf());

    const int entries = basket->GetNevBuf(), start = basket->GetKeylen(), stop = basket->GetLast();
    require(start <= stop && stop <= basket->GetBufferRef()->BufferSize());
    const char *bytes = basket->GetBufferRef()->Buffer();
    const int *positions = basket->GetEntryOffset();
    const int fixed_bytes = (stop - start) / entries;
    require(layout_.is_array || fixed_bytes == sizeof(T));
    const auto position = [&](int i) {
      return i == entries ? stop : positions ? positions[i] : start + i * fixed_bytes;
    };

    auto &values = this->buffer;
    auto &offsets = this->offsets;
    std::uint32_t count = entries;
    if (layout_.is_array) {
      offsets.resize(entries + 1);
      bool ordered = position(0) == start;
      for (int i = 0; i < entries; ++i) {
        const int payload = position(i + 1) - position(i) - layout_.header_bytes;
        ordered &= payload >= 0 && payload % sizeof(T) == 0;
        offsets[i + 1] = offsets[i] + payload / sizeof(T);
      }
      require(ordered);
      count = offsets[entries];
    }
    values.resize(count);
    if (layout_.header_bytes == 0)
      decode(bytes + start, count, values.data());
    else
      for (int i = 0; i < entries; ++i)
        from_big_endian(bytes + position(i) + layout_.header_bytes, offsets[i + 1] - offsets[i],
                        values.data() + offsets[i]);
    this->publish(firsts[index], firsts[index] + entries);
    if (basket->GetSeekKey()) branch_.DropBaskets("all");
  }

  TBranch &branch_;
  Layout layout_;
};

class TreeInput : public Input {
 public:
  TreeInput(const std::string &path, const std::string &name, std::optional<double> missing)
      : file_(open_root_file(path)), missing_(missing) {
    RootErrors errors;
    tree_ = file_->Get<TTree>(name.c_str());
    if (!tree_) throw std::runtime_error("its tree '" + name + "' is damaged");
    tree_->SetCacheSize(0);
    collect(*tree_->GetListOfBranches());
  }

  Entry entries() const override { return tree_->GetEntries(); }

  Schema schema() const override {
    Schema schema;
    RootErrors quiet;  // the experiments' classes have no dictionaries here
    for (const auto &[name, branch] : branches_) {
      const auto layout = layout_of(*branch);
      schema[name] =
          layout.is_text ? "?it holds text" : layout.type + (layout.is_array ? "[]" : "");
    }
    return schema;
  }

  std::unique_ptr<Branch> branch(const std::string &name) override {
    RootErrors quiet;
    auto &stored = *branches_.at(name);
    const auto layout = layout_of(stored);
    std::unique_ptr<Branch> reader;
    for_each_number_type([&]<class T>(T, const char *type, char) {
      if (layout.type == type) reader = std::make_unique<BasketBranch<T>>(stored, layout, missing_);
      return bool(reader);
    });
    return reader;
  }

 private:
  void collect(TObjArray &branches) {
    for (auto *branch : TRangeDynCast<TBranch>(&branches)) {
      branches_.emplace(branch->GetFullName().Data(), branch);
      collect(*branch->GetListOfBranches());
    }
  }

  std::unique_ptr<TFile> file_;
  TTree *tree_;
  std::map<std::string, TBranch *> branches_;
  std::optional<double> missing_;
};

void list_trees(TDirectory &folder, const std::string &prefix,
                std::map<std::string, std::string> &found) {
  for (auto *key : TRangeDynCast<TKey>(folder.GetListOfKeys())) {
    const std::string type = key->GetClassName(), name = prefix + key->GetName();
    if (type == "TTree" || type == "TNtuple" || type == "TNtupleD") found[name] = "TTree";
    if (type == "ROOT::RNTuple") found[name] = "RNTuple";
    if (type.starts_with("TDirectory"))
      if (auto *inner = folder.GetDirectory(key->GetName())) list_trees(*inner, name + "/", found);
  }
}

}  // namespace

std::map<std::string, std::string> list_trees(const std::string &path) {
  std::map<std::string, std::string> found;
  list_trees(*open_root_file(path), "", found);
  return found;
}

std::unique_ptr<Input> open_tree(const std::string &path, const std::string &name,
                                 std::optional<double> missing) {
  return std::make_unique<TreeInput>(path, name, missing);
}

}  // namespace hepsift
