// The RDataFrame data source that presents a compiled config's columns.
#pragma once

#include <ROOT/RDataSource.hxx>
#include <functional>
#include <set>

#include "input.h"

namespace hepsift {

struct Plan {
  std::string library;                                        // the compiled config
  std::vector<std::pair<std::string, std::string>> branches;  // name and type, in its numbering
  std::vector<std::string> expressions;                       // how to name each one in an error
  std::map<std::string, int> raw_columns;  // further columns, which show a branch as it is
  std::vector<std::string> variations;     // the names of variations 1, 2, ...
};

struct FileRange {
  std::string path;
  std::function<std::unique_ptr<Input>()> open;
  Entry begin, end;
};

class Source final : public ROOT::RDF::RDataSource {
 public:
  Source(Plan plan, std::vector<FileRange> ranges);

  void SetNSlots(unsigned slots) override;
  const std::vector<std::string> &GetColumnNames() const override { return names_; }
  bool HasColumn(std::string_view name) const override { return columns_.contains(name); }
  std::string GetTypeName(std::string_view name) const override;
  void Initialize() override;
  std::vector<std::pair<ULong64_t, ULong64_t>> GetEntryRanges() override;
  bool SetEntry(unsigned slot, ULong64_t entry) override;
  std::unique_ptr<ROOT::Detail::RDF::RColumnReaderBase> GetColumnReaders(
      unsigned slot, std::string_view name, const std::type_info &type) override;
  std::string GetLabel() override { return "hepsift"; }

  Event &event(unsigned slot) const { return *cursors_[slot].event; }

  // Of the branches read so far in the slot's current file.
  std::set<std::string> non_finite_branches(unsigned slot) const;

 protected:
  Record_t GetColumnReadersImpl(std::string_view, const std::type_info &) override { return {}; }

 private:
  struct Cursor {
    const FileRange *range = nullptr;
    ULong64_t first = 0, last = 0;  // in the data frame's numbering
    std::unique_ptr<Input> input;
    std::unique_ptr<Event> event;
  };
  struct Getter {
    const std::type_info *type;
    decltype(Column::read) compiled;
    std::function<const void *(Event &)> raw;
  };
  class Reader;

  void add_raw_column(const std::string &name, int branch);
  void open(Cursor &cursor, ULong64_t entry);

  Plan plan_;
  std::vector<FileRange> ranges_;
  std::vector<ULong64_t> firsts_{0};
  std::size_t next_range_ = 0;
  int slots_per_event_;
  std::vector<std::string> names_;
  std::map<std::string, Getter, std::less<>> columns_;
  std::vector<Cursor> cursors_;
};

}  // namespace hepsift
