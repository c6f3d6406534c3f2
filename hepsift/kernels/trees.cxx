#include "trees.h"

#include <TLeafI.h>
#include <TTree.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <future>

#include "baskets.h"
#include "packed_basket.h"
#include "root_io.h"

namespace hepsift {
namespace {

constexpr std::size_t kBasketEntries = 1 << 15;

void add_column(TTree &tree, const ColumnView &column, std::size_t entries,
                const std::int32_t *counts, std::deque<PackedBasket> &baskets) {
  const bool known = for_each_number_type([&]<class T>(T, const char *type, char code) {
    if (column.type != type) return false;
    auto *branch = tree.GetBranch(column.name.c_str());
    if (!branch) {
      const auto leaves = column.name + (counts ? "[" + column.counter + "]" : "") + "/" + code;
      branch = tree.Branch(column.name.c_str(), static_cast<void *>(nullptr), leaves.c_str());
    }
    if (counts && entries) {  // readers size their arrays by it
      auto *counter = static_cast<TLeafI *>(tree.GetLeaf(column.counter.c_str()));
      counter->SetMaximum(
          std::max(counter->GetMaximum(), *std::max_element(counts, counts + entries)));
    }
    const auto *values = reinterpret_cast<const T *>(column.data);
    for (std::size_t first = 0; first < entries; first += kBasketEntries)
      values += baskets.emplace_back(*branch).take(
          values, std::min(kBasketEntries, entries - first), counts ? counts + first : nullptr);
    return true;
  });
  if (!known) throw std::logic_error("cannot store " + column.type);
}

}  // namespace

TreeWriter::TreeWriter(const std::string &path, bool lzma, int threads)
    : lzma_(lzma), threads_(threads) {
  // Both carry checksums. ROOT's ZSTD baskets do not, so damage there goes unnoticed.
  constexpr int kLzma = 209, kZlib = 101;
  RootErrors errors;
  TDirectory::TContext keep_current_directory;
  file_ = std::make_unique<TFile>(literal_path(path), "RECREATE", file_title().c_str(),
                                  lzma ? kLzma : kZlib);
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
  const std::size_t entries = columns.front().size;
  std::map<std::string, const std::int32_t *> counters{{"", nullptr}};
  std::deque<PackedBasket> baskets;
  for (const auto &column : columns) {
    counters[column.name] = reinterpret_cast<const std::int32_t *>(column.data);
    add_column(*tree, column, entries, counters.at(column.counter), baskets);
  }
  std::atomic<std::size_t> next = 0;
  const auto pack = [&] {
    for (std::size_t i; (i = next++) < baskets.size();) baskets[i].pack(lzma_);
  };
  std::vector<std::future<void>> helpers;
  for (int i = 1; i < threads_; ++i) helpers.push_back(std::async(std::launch::async, pack));
  pack();
  for (auto &helper : helpers) helper.get();
  for (auto &basket : baskets) basket.store();
  tree->SetEntries(tree->GetEntries() + entries);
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
  BasketReader basket;
  for (auto *branch : TRangeDynCast<TBranch>(tree->GetListOfBranches()))
    for_each_number_type([&](auto number, const char *type, char code) {
      if (!wanted.contains(branch->GetName()) || std::string(branch->GetTitle()).back() != code)
        return false;
      std::vector<char> bytes(tree->GetEntries() * sizeof number);
      // Not through GetEntry, which returns other numbers from a basket whose key is damaged.
      for (std::size_t index = 0, done = 0; done < bytes.size(); done += basket.bytes()) {
        basket.open(*branch, index++);
        const std::size_t size = basket.bytes();
        basket.require(size == basket.entries() * sizeof number && done + size <= bytes.size());
        swap_bytes<decltype(number)>(basket.unpack(nullptr), basket.entries(), &bytes[done]);
      }
      columns.push_back({branch->GetName(), type, std::move(bytes)});
      return true;
    });
  errors.check("it is damaged");
  return columns;
}

}  // namespace hepsift
