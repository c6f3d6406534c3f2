// Opening ROOT files so that anything short of a whole, healthy file is an exception.
#pragma once

#include <TError.h>
#include <TFile.h>

#include <bit>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>

namespace hepsift {

// ROOT prints most read and write errors and carries on. While one of these lives, they are kept.
class RootErrors {
 public:
  RootErrors() : previous_(SetErrorHandler(keep)) { first().clear(); }
  ~RootErrors() { SetErrorHandler(previous_); }

  void check(const std::string &activity) const {
    if (!first().empty()) throw std::runtime_error(activity + " (" + first() + ")");
  }

 private:
  static std::string &first() {
    thread_local std::string message;
    return message;
  }
  static void keep(int level, bool, const char *, const char *message) {
    if (level >= kError && first().empty()) first() = message;
  }

  // The handler is one for the whole process, so threads take turns.
  static inline std::recursive_mutex mutex_;
  std::lock_guard<std::recursive_mutex> turn_{mutex_};
  ErrorHandlerFunc_t previous_;
};

// ROOT takes these for parts of a URL or of a variable, and would open another file.
inline const char *literal_path(const std::string &path) {
  if (path.find("://") == path.npos && path.find_first_of("#?$") != path.npos)
    throw std::runtime_error("ROOT cannot handle '#', '?' or '$' in a path");
  return path.c_str();
}

// The title of each file that hepsift writes gives the version of its layout.
constexpr int kFormat = 1;
inline std::string file_title() { return "hepsift format " + std::to_string(kFormat); }

inline std::unique_ptr<TFile> open_root_file(const std::string &path) {
  RootErrors errors;
  TDirectory::TContext keep_current_directory;
  const char *mode = "READ_WITHOUT_GLOBALREGISTRATION";
  const bool remote = path.find("://") != path.npos;
  const char *name = literal_path(path);
  std::unique_ptr<TFile> file;
  try {
    file.reset(remote ? TFile::Open(name, mode) : new TFile(name, mode));
  } catch (const std::exception &error) {  // ROOT allocates whatever size a header claims
    Error("open", "%s", error.what());
  }
  errors.check("it is damaged, cut short or not a ROOT file");
  if (!file || file->IsZombie()) throw std::runtime_error("it is not a ROOT file");
  if (file->TestBit(TFile::kRecovered))
    throw std::runtime_error("its writer never closed it, so events may be missing");
  if (int format;
      std::sscanf(file->GetTitle(), "hepsift format %d", &format) == 1 && format > kFormat)
    throw std::runtime_error("a newer hepsift wrote it");
  return file;
}

// Between ROOT's big-endian numbers and the machine's.
template <class T>
[[gnu::always_inline]] inline void swap_bytes(const void *from, std::size_t count, void *to) {
  static_assert(std::endian::native == std::endian::little);
  const auto *__restrict in = static_cast<const char *>(from);
  auto *__restrict out = static_cast<char *>(to);
  for (std::size_t i = 0; i < count; ++i)
    for (std::size_t byte = 0; byte < sizeof(T); ++byte)
      out[i * sizeof(T) + byte] = in[i * sizeof(T) + sizeof(T) - 1 - byte];
}

// Calls `visit(T{}, numpy's name for T, ROOT's leaf code)` for each type of number, until true.
template <class Visitor>
bool for_each_number_type(Visitor visit) {
  return visit(bool{}, "bool", 'O') || visit(std::int8_t{}, "int8", 'B') ||
         visit(std::uint8_t{}, "uint8", 'b') || visit(std::int16_t{}, "int16", 'S') ||
         visit(std::uint16_t{}, "uint16", 's') || visit(std::int32_t{}, "int32", 'I') ||
         visit(std::uint32_t{}, "uint32", 'i') || visit(Long64_t{}, "int64", 'L') ||
         visit(ULong64_t{}, "uint64", 'l') || visit(float{}, "float32", 'F') ||
         visit(double{}, "float64", 'D');
}

}  // namespace hepsift
