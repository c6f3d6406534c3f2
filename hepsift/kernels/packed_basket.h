// Writes a basket from a whole array: TTree::Fill and zlib take five times as long.
#pragma once

#include <Compression.h>
#include <RZip.h>
#include <TBasket.h>
#include <TBranch.h>
#include <TBuffer.h>
#include <TTree.h>
#include <libdeflate.h>

#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "root_io.h"

namespace hepsift {

class PackedBasket : TBasket {
 public:
  explicit PackedBasket(TBranch &branch)
      : TBasket(branch.GetName(), branch.GetTree()->GetName(), &branch) {}

  // `counts` is null unless the entries are arrays. Returns the number of values that they hold.
  template <class T>
  std::size_t take(const T *values, int entries, const std::int32_t *counts) {
    const std::size_t items = counts ? std::accumulate(counts, counts + entries, 0ul) : entries;
    if (items * sizeof(T) > 1 << 30) throw std::runtime_error("the arrays are too long to store");
    // After the arrays comes a table: its own length, and the position of each in the record.
    if (counts) {
      table_ = {entries + 1, fKeylen};
      for (int count : std::span(counts, entries))
        table_.push_back(table_.back() + count * sizeof(T));
    }
    write_values_ = [=](char *out) { swap_bytes<T>(values, items, out); };
    fNevBuf = entries, fNevBufSize = counts ? entries + 1 : sizeof(T);
    fLast = fKeylen + items * sizeof(T), fObjlen = (items * sizeof(T)) + table_.size() * 4;
    return items;
  }

  // Any thread can do this step.
  void pack(bool lzma) {
    std::vector<char> content(fObjlen);
    write_values_(content.data());
    swap_bytes<std::int32_t>(table_.data(), table_.size(), content.data() + fLast - fKeylen);
    record_.resize(fKeylen + fObjlen + kSpareBytes);
    const auto body = std::span(record_).subspan(fKeylen, fObjlen);
    packed_bytes_ = compress(content, body, lzma);
    if (!packed_bytes_) packed_bytes_ = std::ranges::copy(content, body.begin()).out - body.begin();
  }

  // Appends the entries to the branch.
  void store() {
    fBuffer = record_.data(), fCycle = fBranch->GetWriteBasket(), fHeaderOnly = true;
    Create(packed_bytes_, fBranch->GetFile());
    fBufferRef->SetBufferOffset(0);
    Streamer(*fBufferRef);
    std::copy_n(fBufferRef->Buffer(), fKeylen, record_.data());
    const bool written = WriteFileKeepBuffer(fBranch->GetFile()) > 0;
    fBuffer = nullptr;
    if (!written) return;  // ROOT has reported why
    fBranch->AddBasket(*this, true, fBranch->GetEntries());
    fBranch->AddLastBasket(fBranch->GetEntries());
  }

 private:
  static constexpr int kHeaderBytes = 9, kSpareBytes = 28;

  // The packed size, or 0 if that would be no smaller.
  static std::size_t compress(std::span<char> content, std::span<char> out, bool lzma) {
    thread_local const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor *)>
        zlib(libdeflate_alloc_compressor(1), libdeflate_free_compressor);
    std::size_t used = 0;
    for (int size; !content.empty(); content = content.subspan(size)) {
      size = std::min<std::size_t>(content.size(), kMAXZIPBUF);
      int room = std::min<std::size_t>(out.size() - used - 1, kMAXZIPBUF), packed = 0;
      if (room <= kHeaderBytes) return 0;
      char *chunk = out.data() + used;
      if (lzma) {
        R__zipMultipleAlgorithm(9, &size, content.data(), &room, chunk, &packed,
                                ROOT::RCompressionSetting::EAlgorithm::kLZMA);
      } else if (const int body = libdeflate_zlib_compress(
                     zlib.get(), content.data(), size, chunk + kHeaderBytes, room - kHeaderBytes)) {
        // The algorithm, then both sizes in three little-endian bytes.
        std::memcpy(chunk, "ZL\x08", 3);
        std::memcpy(chunk + 3, &body, 3);
        std::memcpy(chunk + 6, &size, 3);
        packed = kHeaderBytes + body;
      }
      if (!packed) return 0;
      used += packed;
    }
    return used;
  }

  std::function<void(char *)> write_values_;
  std::vector<std::int32_t> table_;
  std::vector<char> record_;
  std::size_t packed_bytes_ = 0;
};

}  // namespace hepsift
