// What a compiled config sees: one event, whose branches and derived values are read on demand.
#pragma once

#include <ROOT/RVec.hxx>
#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "read_error.h"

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

  // One entry's array.
  struct View {
    Entry entry = -1;
    const void *items = nullptr;
    std::size_t length = 0;
  };

  template <class T>
  [[gnu::noinline]] void view(Entry entry, View &view) {
    seek(entry);
    const auto *offset = offsets_ + (entry - begin_);
    view = {entry, static_cast<const T *>(values_) + offset[0], offset[1] - offset[0]};
    // After a tight cut the entries lie too far apart for the processor to guess the next ones.
    __builtin_prefetch(static_cast<const char *>(view.items) + 512);
    __builtin_prefetch(static_cast<const char *>(view.items) + 576);
    __builtin_prefetch(offset + 64);
  }

  std::size_t length(Entry entry) {
    seek(entry);
    return offsets_[entry - begin_ + 1] - offsets_[entry - begin_];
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
      : branches(std::move(branches)), slots_(slots), views_(this->branches.size()) {}

  template <class T>
  Wide<T> scalar(int branch) {
    return branches[branch]->scalar<T>(entry);
  }

  long long length(int branch) { return branches[branch]->length(entry); }

  template <class T>
  [[gnu::always_inline]] Wide<T> item(int branch, int index) {
    const auto &own = view<T>(branch);
    if (std::size_t(index) >= own.length) [[unlikely]]
      refuse_unequal_lengths();
    return static_cast<const T *>(own.items)[index];
  }

  template <class T>
  RVec<Wide<T>> array(int branch) {
    const auto &own = view<T>(branch);
    auto *first = static_cast<T *>(const_cast<void *>(own.items));
    if constexpr (std::is_same_v<T, Wide<T>>)
      return RVec<T>(first, own.length);
    else
      return RVec<Wide<T>>(first, first + own.length);
  }

  // Room that stays valid until another entry asks for some.
  int *room_for_indices(std::size_t count) {
    if (room_entry_ != entry) room_entry_ = entry, room_used_ = 0, more_room_.clear();
    if (count > room_.size() - room_used_) [[unlikely]]
      return more_room_.emplace_back(count).data();
    return room_.data() + std::exchange(room_used_, room_used_ + count);
  }

  // Computes a value at most once per entry and `version`: the variation, if it depends on that.
  template <class Compute>
  const auto &cached(int index, Compute compute, int version = 0) {
    using T = decltype(compute(*this));
    auto &slot = slots_[index];
    if (slot.entry != entry || slot.version != version) {
      slot.made<T>() = compute(*this);
      slot.entry = entry, slot.version = version;
    }
    return *static_cast<const T *>(slot.value.get());
  }

  // The same for each item of a collection.
  template <class Compute>
  [[gnu::always_inline]] auto cached_item(int index, int item, Compute compute, int version = 0) {
    struct Item {
      Entry entry = -1;
      int version = 0;
      std::invoke_result_t<Compute, Event &, int> value;
    };
    auto &items = slots_[index].made<std::vector<Item>>();
    const bool is_known = std::size_t(item) < items.size() && items[item].entry == entry &&
                          items[item].version == version;
    const auto fill = [&]() __attribute__((noinline)) {
      items.resize(std::max<std::size_t>(items.size(), item + 1));
      items[item] = {entry, version, compute(*this, item)};
    };
    if (!is_known) fill();
    return items[item].value;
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

    template <class T>
    T &made() {
      if (!value) [[unlikely]]
        value = {new T(), [](void *own) { delete static_cast<T *>(own); }};
      return *static_cast<T *>(value.get());
    }
  };

  template <class T>
  [[gnu::always_inline]] const Branch::View &view(int branch) {
    auto &own = views_[branch];
    if (own.entry != entry) branches[branch]->view<T>(entry, own);
    return own;
  }

  [[noreturn, gnu::noinline]] static void refuse_unequal_lengths() {
    throw std::runtime_error("the branches of one collection differ in length");
  }

  std::vector<Slot> slots_;
  std::vector<Branch::View> views_;
  Entry room_entry_ = -1;
  std::size_t room_used_ = 0;
  std::array<int, 4096> room_;
  std::vector<std::vector<int>> more_room_;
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
