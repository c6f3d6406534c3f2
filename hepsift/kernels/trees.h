// Whole trees to and from memory.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace hepsift {

struct ColumnView {
  std::string name, type, counter;  // `counter` names an earlier int32 column, or is empty
  const char *data;
  std::size_t size;
};

using Trees = std::map<std::string, std::vector<ColumnView>>;

void write_trees(const std::string &path, const Trees &trees, bool lzma);

struct FlatColumn {
  std::string name, type;
  std::vector<char> bytes;
};

// Reads those of the `wanted` branches that a tree has, of one number per entry.
std::vector<FlatColumn> read_flat_tree(const std::string &path, const std::string &tree,
                                       const std::set<std::string> &wanted);

}  // namespace hepsift
