#include "source.h"

#include <dlfcn.h>

#include <ROOT/RDF/Utils.hxx>

#include "root_io.h"

namespace hepsift {

class Source::Reader final : public ROOT::Detail::RDF::RColumnReaderBase {
 public:
  Reader(const Plan &plan, Cursor &cursor, const Getter &getter)
      : plan_(plan), cursor_(cursor), getter_(getter) {}

 private:
  void *GetImpl(Long64_t) override try {
    return const_cast<void *>(getter_.compiled ? getter_.compiled(*cursor_.event)
                                               : getter_.raw(*cursor_.event));
  } catch (const ExpressionError &error) {
    throw std::runtime_error(plan_.expressions[error.expression] + " fails at " + place() +
                             error.what());
  } catch (const std::exception &error) {
    throw std::runtime_error("cannot read " + place() + error.what());
  }

  std::string place() const {
    const int variation = cursor_.event->variation;
    return "entry " + std::to_string(cursor_.event->entry) + " of " + cursor_.range->path +
           (variation ? " under '" + plan_.variations[variation - 1] + "': " : ": ");
  }

  const Plan &plan_;
  Cursor &cursor_;
  const Getter &getter_;
};

Source::Source(Plan plan, std::vector<FileRange> ranges)
    : plan_(std::move(plan)), ranges_(std::move(ranges)) {
  // Never closed: values made by the library can outlive this source.
  void *library = dlopen(plan_.library.c_str(), RTLD_NOW);
  if (!library)
    throw std::runtime_error(std::string(dlerror()) + ". Delete that file and run again");
  const auto &program =
      *reinterpret_cast<const Program *(*)()>(dlsym(library, "hepsift_program"))();
  slots_per_event_ = program.slots;
  for (const auto &column : program.columns) columns_[column.name] = {column.type, column.read, {}};
  for (const auto &[name, branch] : plan_.raw_columns) add_raw_column(name, branch);
  for (const auto &column : columns_) names_.push_back(column.first);

  std::erase_if(ranges_, [](const auto &range) { return range.begin == range.end; });
  for (const auto &range : ranges_) firsts_.push_back(firsts_.back() + range.end - range.begin);
}

void Source::add_raw_column(const std::string &name, int branch) {
  const auto add = [&, slot = slots_per_event_++](auto compute) {
    columns_[name] = {&typeid(decltype(compute(std::declval<Event &>()))), nullptr,
                      [=](Event &event) -> const void * { return &event.cached(slot, compute); }};
    return true;
  };
  const auto &stored = plan_.branches[branch].second;
  if (stored == "text")
    add([=](Event &e) { return std::string(e.scalar<std::string_view>(branch)); });
  for_each_number_type([&]<class T>(T, const std::string &type, char) {
    if (stored == type) return add([=](Event &event) { return event.scalar<T>(branch); });
    return stored == type + "[]" && add([=](Event &event) { return event.array<T>(branch); });
  });
}

void Source::SetNSlots(unsigned slots) {
  fNSlots = slots;
  cursors_.resize(slots);
}

// A value that an earlier loop computed can point into buffers that have since moved on.
void Source::Initialize() {
  next_range_ = 0;
  for (auto &cursor : cursors_) cursor.last = 0;
}

std::string Source::GetTypeName(std::string_view name) const {
  return ROOT::Internal::RDF::TypeID2TypeName(*columns_.at(std::string(name)).type);
}

std::vector<std::pair<ULong64_t, ULong64_t>> Source::GetEntryRanges() {
  std::vector<std::pair<ULong64_t, ULong64_t>> ranges;
  for (; next_range_ < ranges_.size(); ++next_range_)
    ranges.emplace_back(firsts_[next_range_], firsts_[next_range_ + 1]);
  return ranges;
}

void Source::open(Cursor &cursor, ULong64_t entry) {
  const auto index = std::ranges::upper_bound(firsts_, entry) - firsts_.begin() - 1;
  const auto &range = ranges_[index];
  cursor.event.reset();
  cursor.last = 0;
  try {
    cursor.input = range.open();
    const auto schema = cursor.input->schema();
    std::vector<std::unique_ptr<Branch>> branches;
    for (const auto &[name, type] : plan_.branches) {
      if (!schema.contains(name) || schema.at(name) != type || cursor.input->entries() < range.end)
        throw std::runtime_error("it changed after it was checked");
      branches.push_back(cursor.input->branch(name));
    }
    cursor.event = std::make_unique<Event>(std::move(branches), slots_per_event_);
  } catch (const std::exception &error) {
    throw std::runtime_error("cannot read " + range.path + ": " + error.what());
  }
  cursor.range = &range, cursor.first = firsts_[index], cursor.last = firsts_[index + 1];
}

bool Source::SetEntry(unsigned slot, ULong64_t entry) {
  auto &cursor = cursors_[slot];
  if (entry >= cursor.last || entry < cursor.first) [[unlikely]]
    open(cursor, entry);
  cursor.event->entry = cursor.range->begin + (entry - cursor.first);
  return true;
}

std::unique_ptr<ROOT::Detail::RDF::RColumnReaderBase> Source::GetColumnReaders(
    unsigned slot, std::string_view name, const std::type_info &type) {
  const auto &getter = columns_.at(std::string(name));
  if (type != *getter.type)
    throw std::runtime_error("column '" + std::string(name) + "' has type " + GetTypeName(name));
  return std::make_unique<Reader>(plan_, cursors_[slot], getter);
}

std::set<std::string> Source::non_finite_branches(unsigned slot) const {
  std::set<std::string> names;
  if (const auto &event = cursors_[slot].event)
    for (std::size_t i = 0; i < plan_.branches.size(); ++i)
      if (event->branches[i]->met_non_finite) names.insert(plan_.branches[i].first);
  return names;
}

}  // namespace hepsift
