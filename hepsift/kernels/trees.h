// Whole trees to and from memory.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

class TFile;
class TTree;

namespace hepsift {

struct ColumnView {
  std::string name, type, counter;  // `counter` names an earlier int32 column, or is empty
  const char *data;
  std::size_t size;
};

// A tree grows by each `append`, which always gives the same columns.
class TreeWriter {
 public:
  TreeWriter(const std::string &path, bool lzma, int threads);
  ~TreeWriter();
  void append(const std::string &tree, const std::vector<ColumnView> &columns);
  void close();

 private:
  bool lzma_;
  int threads_;
  std::unique_ptr<TFile> file_;
  std::map<std::string, TTree *> trees_;
};

struct FlatColumn {
  std::string name, type;
  std::vector<char> bytes;
};

// Reads those of the `wanted` branches that a tree has, of one number per entry.
std::vector<FlatColumn> read_flat_tree(const std::string &path, const std::string &tree,
                                       const std::set<std::string> &wanted);

}  // namespace hepsift
