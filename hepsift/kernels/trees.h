// Whole trees to and from memory.
#pragma once

#include <map>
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

// Reads a tree of one number per branch and entry, as `write_trees` makes it.
std::vector<FlatColumn> read_flat_tree(const std::string &path, const std::string &tree);

}  // namespace hepsift
