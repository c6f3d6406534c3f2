// Vector code picks its instructions at run time, so that one build runs on every node.
#ifndef HEPSIFT_PROCESSOR_H
#define HEPSIFT_PROCESSOR_H

#include <algorithm>
#include <cstdlib>

#ifdef __CLING__
R__LOAD_LIBRARY(libgcc_s.so.1)  // it knows the processor
#endif

#define HEPSIFT_UNROLLED _Pragma("GCC unroll 16")

namespace hepsift {

// 512 for AVX-512, 256 for AVX2 with FMA, else 128. HEPSIFT_VECTOR_BITS sets an upper limit.
inline int vector_bits() {
  int bits = 128;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    bits = __builtin_cpu_supports("avx512f") ? 512 : 256;
#endif
  const char *limit = std::getenv("HEPSIFT_VECTOR_BITS");
  return limit ? std::min(bits, std::atoi(limit)) : bits;
}

}  // namespace hepsift
#endif
