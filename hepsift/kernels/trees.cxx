#include "trees.h"

#include <TLeaf.h>
#include <TTree.h>

#include <algorithm>
#include <cstring>

#include "root_io.h"

namespace hepsift {
namespace {

void fill_tree(TTree &tree, const std::vector<ColumnView> &columns) {
  const int basket_bytes = std::clamp<int>((1 << 25) / columns.size(), 1 << 14, 1 << 19);
  const bool is_new = tree.GetListOfBranches()->IsEmpty();
  struct Cursor {
    const char *next;
    const std::int32_t *counts;
    std::size_t item_bytes;
    std::vector<char> entry;  // where the branch reads from
  };
  const std::size_t entries = columns.front().size;
  std::vector<Cursor> cursors;
  cursors.reserve(columns.size());
  std::map<std::string, const std::int32_t *> counters{{"", nullptr}};
  for (const auto &column : columns) {
    counters[column.name] = reinterpret_cast<const std::int32_t *>(column.data);
    const auto *counts = counters.at(column.counter);
    const int longest = counts && entries ? *std::max_element(counts, counts + entries) : 1;
    const bool known = for_each_number_type([&](auto number, const char *type, char code) {
      if (column.type != type) return false;
      auto &cursor = cursors.emplace_back(column.data, counts, sizeof number);
      cursor.entry.resize(std::max(longest, 1) * sizeof number);
      const auto leaves = column.name + (counts ? "[" + column.counter + "]" : "") + "/" + code;
      if (is_new)
        tree.Branch(column.name.c_str(), cursor.entry.data(), leaves.c_str(), basket_bytes);
      else
        tree.GetBranch(column.name.c_str())->SetAddress(cursor.entry.data());
      return true;
    });
    if (!known) throw std::logic_error("cannot store " + column.type);
  }
  for (std::size_t entry = 0; entry < entries; ++entry) {
    for (auto &cursor : cursors) {
      const std::size_t bytes = (cursor.counts ? cursor.counts[entry] : 1) * cursor.item_bytes;
      std::copy_n(cursor.next, bytes, cursor.entry.data());
      cursor.next += bytes;
    }
    tree.Fill();
  }
}

}  // namespace

TreeWriter::TreeWriter(const std::string &path, bool lzma) {
  // Both carry checksums. ROOT's ZSTD baskets do not, so damage there goes unnoticed.
  constexpr int kLzma = 209, kZlib = 101;
  RootErrors errors;
  TDirectory::TContext keep_current_directory;
  file_ = std::make_unique<TFile>(literal_path(path), "RECREATE", "", lzma ? kLzma : kZlib);
  errors.check("cannot create the file");
}

TreeWriter::~TreeWriter() = default;

void TreeWriter::append(const std::string &name, const std::vector<ColumnView> &columns) {
  RootErrors errors;
  auto &tree = trees_[name];
  if (!tree) {
    const auto slash = name.rfind('/');
    auto *folder =
        slash == name.npos ? file_.get() : file_->mkdir(name.substr(0, slash).c_str(), "", true);
    tree = new TTree(name.c_str() + slash + 1, name.c_str(), 99, folder);  // the file owns it
  }
  fill_tree(*tree, columns);
  errors.check("cannot write the file");
}

void TreeWriter::close() {
  RootErrors errors;
  file_->Write(nullptr, TObject::kOverwrite);
  file_->Close();
  errors.check("cannot write the file");
}

std::vector<FlatColumn> read_flat_tree(const std::string &path, const std::string &name,
                                       const std::set<std::string> &wanted) {
  const auto file = open_root_file(path);
  RootErrors errors;
  auto *tree = file->Get<TTree>(name.c_str());
  if (!tree) throw std::runtime_error("it has no tree '" + name + "'");
  std::vector<FlatColumn> columns;
  for (auto *branch : TRangeDynCast<TBranch>(tree->GetListOfBranches()))
    for_each_number_type([&](auto number, const char *type, char code) {
      if (!wanted.contains(branch->GetName()) || std::string(branch->GetTitle()).back() != code)
        return false;
      std::vector<char> bytes(tree->GetEntries() * sizeof number);
      branch->SetAddress(&number);
      for (Long64_t entry = 0; entry < tree->GetEntries(); ++entry) {
        if (branch->GetEntry(entry) <= 0) throw std::runtime_error("it is damaged");
        std::memcpy(&bytes[entry * sizeof number], &number, sizeof number);
      }
      columns.push_back({branch->GetName(), type, std::move(bytes)});
      return true;
    });
  errors.check("it is damaged");
  return columns;
}

}  // namespace hepsift
