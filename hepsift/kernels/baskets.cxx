#include "baskets.h"

#include <Compression.h>
#include <RZip.h>
#include <TBasket.h>
#include <TBranch.h>
#include <TFile.h>
#include <TLeaf.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "read_error.h"

namespace hepsift {
namespace {

// Byte positions in a basket's key: from its start, and back from its end.
constexpr int kUnpackedSizeAt = 6, kKeySizeAt = 14, kEntriesBack = 9, kLastBack = 5;
constexpr int kShortestKey = 35, kChunkHeaderBytes = 9;

int big_endian(const char *bytes) {
  std::uint32_t value;
  std::memcpy(&value, bytes, sizeof value);
  return __builtin_bswap32(value);
}

std::span<char> room(std::vector<char> &buffer, std::size_t bytes) {
  if (buffer.size() < bytes) buffer.resize(bytes);
  return {buffer.data(), bytes};
}

}  // namespace

BasketReader::BasketReader() : zstd_(ZSTD_createDCtx()), zlib_(libdeflate_alloc_decompressor()) {
  // ZSTD_d_stableOutBuffer, which saves a copy.
  ZSTD_DCtx_setParameter(zstd_, ZSTD_d_experimentalParam2, 1);
}

BasketReader::~BasketReader() {
  ZSTD_freeDCtx(zstd_);
  libdeflate_free_decompressor(zlib_);
}

void BasketReader::require(bool healthy) const {
  if (!healthy) throw ReadError(std::string("branch '") + branch_->GetName() + "' is damaged");
}

void BasketReader::open(TBranch &branch, int index) {
  branch_ = &branch, index_ = index, packed_ = {};
  require(0 <= index && index <= branch.GetWriteBasket());
  const auto position = branch.GetBasketSeek(index);
  if (position) {
    const int size = branch.GetBasketBytes()[index];
    auto *file = branch.GetFile();
    require(file && size >= kShortestKey && position + size <= file->GetEND());
    const auto record = room(record_, size);
    require(!file->ReadBuffer(record.data(), position, size) && big_endian(&record[0]) == size);
    key_bytes_ = big_endian(&record[kKeySizeAt]) >> 16;
    require(key_bytes_ >= kShortestKey && key_bytes_ <= size);
    unpacked_bytes_ = big_endian(&record[kUnpackedSizeAt]);
    entries_ = big_endian(&record[key_bytes_ - kEntriesBack]);
    bytes_ = big_endian(&record[key_bytes_ - kLastBack]) - key_bytes_;
    packed_ = record.subspan(key_bytes_);
    require(bytes_ <= unpacked_bytes_);
  } else {  // it was stored inside the tree's own record
    const auto *basket = branch.GetBasket(index);
    require(basket);
    entries_ = basket->GetNevBuf(), bytes_ = basket->GetLast() - basket->GetKeylen();
  }
  const auto *firsts = branch.GetBasketEntry();
  const auto end = index < branch.GetWriteBasket() ? firsts[index + 1] : branch.GetEntries();
  require(entries_ > 0 && entries_ == end - firsts[index] && bytes_ >= 0);
}

const char *BasketReader::unpack(std::vector<int> *starts) {
  const bool has_table = unpacked_bytes_ - bytes_ >= 4 * (entries_ + 1ll);
  // With this option, ROOT stores sizes in place of the table, or nothing at all.
  const bool is_generated =
      branch_->GetIOFeatures().Test(ROOT::Experimental::EIOFeatures::kGenerateOffsetMap);
  if (starts && is_generated && leaf().CanGenerateOffsetArray()) {
    count_starts(*starts);
    starts = nullptr;
  }
  if (!packed_.data() || (starts && (is_generated || !has_table))) return unpack_with_root(starts);

  const char *bytes = packed_.data();
  if (std::ssize(packed_) != unpacked_bytes_) {
    decompress(starts ? unpacked_bytes_ : bytes_);
    bytes = unpacked_.data();
  }
  if (starts) {
    starts->resize(entries_ + 1);
    const char *table = bytes + bytes_ + 4;
    const int entries = entries_, key_bytes = key_bytes_;
    int *__restrict out = starts->data();
    for (int i = 0; i < entries; ++i) out[i] = big_endian(table + 4 * i) - key_bytes;
    out[entries] = bytes_;
  }
  return bytes;
}

TLeaf &BasketReader::leaf() const {
  return *static_cast<TLeaf *>(branch_->GetListOfLeaves()->At(0));
}

// ROOT 6.38 would work these out from the counts of other entries.
void BasketReader::count_starts(std::vector<int> &starts) const {
  auto &counter = *leaf().GetLeafCount();
  const long long first = branch_->GetBasketEntry()[index_];
  starts.assign(1, 0);
  for (int i = 0; i < entries_; ++i) {
    require(counter.GetBranch()->GetEntry(first + i) > 0);
    const double end =
        starts.back() + counter.GetValue() * leaf().GetLenStatic() * leaf().GetLenType();
    require(starts.back() <= end && end <= bytes_);
    starts.push_back(end);
  }
  require(starts.back() == bytes_);
}

const char *BasketReader::unpack_with_root(std::vector<int> *starts) {
  TBasket *basket = branch_->GetBasket(index_);
  require(basket && basket->GetBufferRef() && basket->GetNevBuf() == entries_);
  const int key_bytes = basket->GetKeylen();
  require(key_bytes + bytes_ <= basket->GetBufferRef()->BufferSize());
  std::copy_n(basket->GetBufferRef()->Buffer() + key_bytes, bytes_,
              room(unpacked_, bytes_).begin());
  if (starts) {
    const int *positions = basket->GetEntryOffset();
    starts->assign(entries_ + 1, bytes_);
    for (int i = 0; i < entries_; ++i)
      (*starts)[i] = positions ? positions[i] - key_bytes : i * (bytes_ / entries_);
  }
  if (packed_.data()) branch_->DropBaskets("all");
  return unpacked_.data();
}

// At least the first `needed` bytes. Every chunk with a checksum is unpacked whole and checked.
void BasketReader::decompress(std::size_t needed) {
  std::size_t done = 0;
  for (auto rest = packed_; done < needed;) {
    int packed = 0, size = 0;
    auto *header = reinterpret_cast<unsigned char *>(rest.data());
    require(rest.size() > kChunkHeaderBytes && !R__unzip_header(&packed, header, &size));
    require(size > 0 && packed <= std::ssize(rest) && done + size <= std::size_t(unpacked_bytes_));
    const auto chunk = rest.first(packed).subspan(kChunkHeaderBytes);
    const auto out = room(unpacked_, done + size).subspan(done);
    if (const std::string_view algorithm(rest.data(), 2); algorithm == "ZS") {
      decompress_zstd(chunk, out, needed - done);
    } else if (algorithm == "ZL") {
      require(libdeflate_zlib_decompress(zlib_, chunk.data(), chunk.size(), out.data(), size,
                                         nullptr) == LIBDEFLATE_SUCCESS);
    } else {
      int written = 0;
      R__unzip(&packed, header, &size, reinterpret_cast<unsigned char *>(out.data()), &written);
      require(written == size);
    }
    done += size, rest = rest.subspan(packed);
  }
}

// Block by block, because the table that follows the entries takes as long to unpack as they do.
void BasketReader::decompress_zstd(std::span<const char> frame, std::span<char> out,
                                   std::size_t needed) {
  const bool has_checksum = frame.size() > 4 && frame[4] & 4;
  const bool whole = has_checksum || needed >= out.size();
  ZSTD_DCtx_reset(zstd_, ZSTD_reset_session_only);
  ZSTD_inBuffer input{frame.data(), 0, 0};
  ZSTD_outBuffer output{out.data(), out.size(), 0};
  for (std::size_t wanted = whole ? frame.size() : 1; wanted && (whole || output.pos < needed);) {
    require(input.pos < frame.size());
    input.size = std::min(frame.size(), input.pos + wanted);
    wanted = ZSTD_decompressStream(zstd_, &output, &input);
    require(!ZSTD_isError(wanted));
  }
  require(output.pos >= std::min(needed, out.size()));
}

}  // namespace hepsift
