// Reads TTrees a whole basket at a time, which avoids TTreeReader's cost per entry and branch.
#include <TBranchElement.h>
#include <TClass.h>
#include <TKey.h>
#include <TLeaf.h>
#include <TMath.h>
#include <TMemFile.h>
#include <TTree.h>
#include <TVirtualStreamerInfo.h>

#include <cstring>

#include "baskets.h"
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
HEPSIFT_VECTORISED void decode(const char *__restrict bytes, std::size_t count,
                               T *__restrict values) {
  swap_bytes<T>(bytes, count, values);
}

// Turns positions in bytes into numbers of items. False if they cannot be a basket's.
template <class T>
HEPSIFT_VECTORISED bool count_items(const int *__restrict starts, int entries, int header_bytes,
                                    std::uint32_t *__restrict offsets) {
  std::uint32_t faults = starts[0];
  for (int i = 0; i < entries; ++i) {
    const int payload = starts[i + 1] - starts[i] - header_bytes;
    faults |= (payload < 0) | (starts[i] < 0) | payload % std::uint32_t(sizeof(T));
    offsets[i + 1] = (starts[i + 1] - (i + 1) * header_bytes) / std::uint32_t(sizeof(T));
  }
  return !faults;
}

// Where each entry's items begin in the basket that starts at `first`.
struct Offsets {
  Entry first;
  std::vector<std::uint32_t> of;
};
// Arrays with one counter have the same offsets, so the last ones are kept for the others.
using LastOffsets = std::shared_ptr<const Offsets>;

template <class T>
class BasketBranch : public CheckedBranch<T> {
 public:
  BasketBranch(TBranch &branch, Layout layout, std::optional<double> missing, BasketReader &basket,
               LastOffsets &siblings)
      : CheckedBranch<T>(missing),
        branch_(branch),
        layout_(std::move(layout)),
        basket_(basket),
        siblings_(siblings) {}

 private:
  void load(Entry entry) override {
    const auto *firsts = branch_.GetBasketEntry();
    const int index = TMath::BinarySearch<Long64_t>(branch_.GetWriteBasket() + 1, firsts, entry);
    basket_.open(branch_, index);
    const Entry first = firsts[index];
    const std::size_t entries = basket_.entries(), size = basket_.bytes();
    basket_.require(entry < first + Entry(entries));
    basket_.require(layout_.is_array || size == entries * sizeof(T));

    const bool is_known = siblings_ && siblings_->first == first &&
                          siblings_->of.size() == entries + 1 &&
                          siblings_->of.back() * sizeof(T) == size;
    const bool needs_starts = layout_.is_array && !is_known;
    thread_local std::vector<int> starts;
    const char *bytes = basket_.unpack(needs_starts ? &starts : nullptr);
    if (needs_starts) {
      Offsets counted{first, std::vector<std::uint32_t>(entries + 1)};
      basket_.require(
          count_items<T>(starts.data(), entries, layout_.header_bytes, counted.of.data()));
      siblings_ = std::make_shared<Offsets>(std::move(counted));
    }
    offsets_in_use_ = siblings_;
    const auto *offsets = layout_.is_array ? siblings_->of.data() : nullptr;

    auto &values = values_in_use_;
    values.resize(offsets ? offsets[entries] : entries);
    if (layout_.header_bytes == 0)
      decode(bytes, values.size(), values.data());
    else
      for (std::size_t i = 0; i < entries; ++i)
        swap_bytes<T>(bytes + starts[i] + layout_.header_bytes, offsets[i + 1] - offsets[i],
                      values.data() + offsets[i]);
    this->publish(first, first + entries, values.data(), values.size(), offsets);
  }

  TBranch &branch_;
  Layout layout_;
  BasketReader &basket_;
  LastOffsets &siblings_;
  LastOffsets offsets_in_use_;
  RVec<T> values_in_use_;  // not std::vector, which packs bools into bits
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

  std::vector<Entry> clusters() const override {
    std::vector<Entry> firsts;
    auto next = tree_->GetClusterIterator(0);
    for (Entry first; tree_->GetAutoFlush() > 0 && (first = next()) < entries();)
      firsts.push_back(first);
    return firsts;
  }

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
    const auto *leaf = static_cast<TLeaf *>(stored.GetListOfLeaves()->At(0));
    const bool is_counted = leaf->GetLeafCount() && !layout.header_bytes;
    auto &siblings = offsets_[{is_counted ? leaf->GetLeafCount() : leaf, leaf->GetLenStatic()}];
    std::unique_ptr<Branch> reader;
    for_each_number_type([&]<class T>(T, const char *type, char) {
      if (layout.type == type)
        reader = std::make_unique<BasketBranch<T>>(stored, layout, missing_, basket_, siblings);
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
  BasketReader basket_;
  std::map<std::pair<const TLeaf *, int>, LastOffsets> offsets_;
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

void warm_up() {
  RootErrors quiet;
  TDirectory::TContext keep_current_directory;
  TMemFile file("warm_up.root", "CREATE");
  float number = 0;
  auto *tree = new TTree("tree", "");  // the file owns it
  tree->Branch("number", &number);
  file.Write();
}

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
