// What a compiled config sees: one event, whose branches and derived values are read on demand.
#pragma once

#include <ROOT/RVec.hxx>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace hepsift {

using ROOT::RVec;
using Entry = long long;

// One branch, decoded a block of entries at a time.
class Branch {
 public:
  virtual ~Branch() = default;

  template <class T>
  T scalar(Entry entry) {
    seek(entry);
    return static_cast<const T *>(values_)[entry - begin_];
  }

  std::size_t length(Entry entry) {
    seek(entry);
    return offsets_[entry - begin_ + 1] - offsets_[entry - begin_];
  }

  template <class T>
  const T *items(Entry entry) {
    seek(entry);
    return static_cast<const T *>(values_) + offsets_[entry - begin_];
  }

  bool met_non_finite = false;

 protected:
  // Makes [begin_, end_) a block that holds `entry`.
  virtual void load(Entry entry) = 0;

  Entry begin_ = 0, end_ = 0;
  const void *values_ = nullptr;
  const std::uint32_t *offsets_ = nullptr;

 private:
  void seek(Entry entry) {
    if (entry >= end_ || entry < begin_) [[unlikely]]
      load(entry);
  }
};

// Narrow and unsigned integers become signed ones, so that `n - 2 > 0` means what it says.
template <class T>
using Wide =
    std::conditional_t<!std::is_integral_v<T> || std::is_same_v<T, bool> || sizeof(T) == 8, T,
                       std::conditional_t<std::is_same_v<T, std::uint32_t>, long long, int>>;

class Event {
 public:
  Event(std::vector<std::unique_ptr<Branch>> branches, std::size_t slots)
      : branches(std::move(branches)), slots_(slots) {}

  template <class T>
  Wide<T> scalar(int branch) {
    return branches[branch]->scalar<T>(entry);
  }

  long long length(int branch) { return branches[branch]->length(entry); }

  template <class T>
  Wide<T> item(int branch, int index) {
    if (index >= length(branch)) [[unlikely]]
      throw std::runtime_error("the branches of one collection differ in length");
    return branches[branch]->items<T>(entry)[index];
  }

  template <class T>
  RVec<Wide<T>> array(int branch) {
    auto *first = const_cast<T *>(branches[branch]->items<T>(entry));
    if constexpr (std::is_same_v<T, Wide<T>>)
      return RVec<T>(first, length(branch));
    else
      return RVec<Wide<T>>(first, first + length(branch));
  }

  // Computes a value at most once per entry and `version`: the variation, if it depends on that.
  template <class Compute>
  const auto &cached(int index, Compute compute, int version = 0) {
    using T = decltype(compute(*this));
    auto &slot = slots_[index];
    if (slot.entry != entry || slot.version != version) {
      if (!slot.value) slot.value = {new T(), [](void *value) { delete static_cast<T *>(value); }};
      *static_cast<T *>(slot.value.get()) = compute(*this);
      slot.entry = entry, slot.version = version;
    }
    return *static_cast<const T *>(slot.value.get());
  }

  // For a value that a systematic changes. An entry that reads none is alike in all variations.
  int varying() {
    last_varying_entry = entry;
    return variation;
  }

  Entry entry = -1, last_varying_entry = -1;
  int variation = 0;
  std::vector<std::unique_ptr<Branch>> branches;

 private:
  struct Slot {
    Entry entry = -1;
    int version = 0;
    std::unique_ptr<void, void (*)(void *)> value{nullptr, nullptr};
  };
  std::vector<Slot> slots_;
};

// The file is at fault, not the expression that happened to read it.
struct ReadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct ExpressionError : std::runtime_error {
  ExpressionError(int expression, const char *cause)
      : runtime_error(cause), expression(expression) {}
  int expression;
};

// Inside a catch block: blames the innermost expression.
[[noreturn]] inline void blame(int expression) {
  try {
    throw;
  } catch (const ExpressionError &) {
    throw;
  } catch (const ReadError &) {
    throw;
  } catch (const std::exception &error) {
    throw ExpressionError(expression, error.what());
  }
}

struct Column {
  const char *name;
  const std::type_info *type;
  const void *(*read)(Event &);
};

template <auto value>
Column column(const char *name) {
  return {name, &typeid(decltype(value(std::declval<Event &>()))),
          [](Event &event) -> const void * { return &value(event); }};
}

// A compiled config exports `const Program *hepsift_program()`.
struct Program {
  int slots;
  std::vector<Column> columns;
};

}  // namespace hepsift
