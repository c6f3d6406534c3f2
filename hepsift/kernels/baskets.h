// Reads and unpacks a TTree's baskets.
#pragma once

#include <span>
#include <vector>

class TBranch;
class TLeaf;
struct ZSTD_DCtx_s;
struct libdeflate_decompressor;

namespace hepsift {

// Holds one basket at a time, so a tree's branches share it and its memory stays in the cache.
// Whatever is damaged throws a ReadError.
class BasketReader {
 public:
  BasketReader();
  BasketReader(const BasketReader &) = delete;
  ~BasketReader();

  void open(TBranch &branch, int index);
  int entries() const { return entries_; }
  // The size of all entries.
  int bytes() const { return bytes_; }

  // The entries' bytes. With `starts`, also where each entry begins, and where the last one ends.
  const char *unpack(std::vector<int> *starts);

  void require(bool healthy) const;

 private:
  TLeaf &leaf() const;
  void count_starts(std::vector<int> &starts) const;
  const char *unpack_with_root(std::vector<int> *starts);
  void decompress(std::size_t needed);
  void decompress_zstd(std::span<const char> frame, std::span<char> out, std::size_t needed);

  TBranch *branch_ = nullptr;
  int index_ = 0, entries_ = 0, bytes_ = 0, key_bytes_ = 0, unpacked_bytes_ = 0;
  std::span<char> packed_;
  std::vector<char> record_, unpacked_;
  ZSTD_DCtx_s *zstd_;
  libdeflate_decompressor *zlib_;
};

}  // namespace hepsift
