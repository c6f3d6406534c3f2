// Writes a basket from a whole array: TTree::Fill and zlib take five times as long.
#pragma once

#include <Compression.h>
#include <RZip.h>
#include <TBasket.h>
#include <TBranch.h>
#include <TBuffer.h>
#include <TTree.h>
#include <libdeflate.h>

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

  // Appends entries to the branch. `counts` is null unless they are arrays. Returns the items used.
  template <class T>
  std::size_t write(const T *values, int entries, const std::int32_t *counts, bool lzma) {
    const std::size_t items = counts ? std::accumulate(counts, counts + entries, 0ul) : entries;
    if (items * sizeof(T) > 1 << 30) throw std::runtime_error("the arrays are too long to store");
    // After the arrays comes a table: its own length, and the position of each in the record.
    std::vector<std::int32_t> table;
    if (counts) {
      table = {entries + 1, fKeylen};
      for (int count : std::span(counts, entries)) table.push_back(table.back() + count * sizeof(T));
    }
    std::vector<char> content(items * sizeof(T) + table.size() * 4);
    swap_bytes<T>(values, items, content.data());
    swap_bytes<std::int32_t>(table.data(), table.size(), content.data() + items * sizeof(T));
    fNevBuf = entries, fNevBufSize = counts ? entries + 1 : sizeof(T);
    fLast = fKeylen + items * sizeof(T), fObjlen = content.size();
    store(content, lzma);
    return items;
  }

 private:
  static constexpr int kHeaderBytes = 9, kSpareBytes = 28;

  void store(std::span<char> content, bool lzma) {
    std::vector<char> record(fKeylen + content.size() + kSpareBytes);
    const auto body = std::span(record).subspan(fKeylen, content.size());
    std::size_t packed = pack(content, body, lzma);
    if (!packed) packed = std::ranges::copy(content, body.begin()).out - body.begin();
    fBuffer = record.data(), fCycle = fBranch->GetWriteBasket(), fHeaderOnly = true;
    Create(packed, fBranch->GetFile());
    fBufferRef->SetBufferOffset(0);
    Streamer(*fBufferRef);
    std::copy_n(fBufferRef->Buffer(), fKeylen, record.data());
    const bool written = WriteFileKeepBuffer(fBranch->GetFile()) > 0;
    fBuffer = nullptr;
    if (!written) return;  // ROOT has reported why
    fBranch->AddBasket(*this, true, fBranch->GetEntries());
    fBranch->AddLastBasket(fBranch->GetEntries());
  }

  // The packed size, or 0 if that would be no smaller.
  static std::size_t pack(std::span<char> content, std::span<char> out, bool lzma) {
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
      } else if (const int body = libdeflate_zlib_compress(zlib.get(), content.data(), size,
                                                           chunk + kHeaderBytes, room - kHeaderBytes)) {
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
};

}  // namespace hepsift
