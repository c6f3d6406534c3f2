// Vector code picks its instructions at run time, so that one build runs on every node.
#ifndef HEPSIFT_PROCESSOR_H
#define HEPSIFT_PROCESSOR_H

#include <algorithm>
#include <cstdlib>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#define HEPSIFT_UNROLLED _Pragma("GCC unroll 16")

namespace hepsift {

// 512 for AVX-512, 256 for AVX2 with FMA, else 128. HEPSIFT_VECTOR_BITS sets an upper limit.
inline int vector_bits() {
  int bits = 128;
#ifdef __x86_64__
  // Not __builtin_cpu_supports, which ROOT's interpreter cannot link.
  unsigned a, b, c = 0, d, saved = 0;
  __get_cpuid(1, &a, &b, &c, &d);
  if (c & bit_OSXSAVE) asm("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));  // the registers in use
  if (c & bit_FMA && (saved & 0x6) == 0x6 && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
      b & bit_AVX2)
    bits = b & bit_AVX512F && (saved & 0xe0) == 0xe0 ? 512 : 256;
#endif
  const char *limit = std::getenv("HEPSIFT_VECTOR_BITS");
  return limit ? std::min(bits, std::atoi(limit)) : bits;
}

}  // namespace hepsift
#endif
