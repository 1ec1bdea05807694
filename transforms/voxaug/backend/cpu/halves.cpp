#include "voxaug/backend/cpu/halves.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace voxaug::detail {

#ifdef __x86_64__

namespace {

[[gnu::target("avx2,f16c")]] int to_halves_by_f16c(const float* from, int count, Float16* to) {
  constexpr int kWidth = 16;
  int i = 0;
  for (; i + kWidth <= count; i += kWidth) {
    const __m256 low = _mm256_loadu_ps(from + i);
    const __m256 high = _mm256_loadu_ps(from + i + (kWidth / 2));
    // The instruction would keep a part of a NaN's payload, which `Float16::from` drops.
    if (_mm256_movemask_ps(_mm256_cmp_ps(low, high, _CMP_UNORD_Q)) != 0) break;
    auto* halves = reinterpret_cast<__m128i*>(to + i);
    _mm_storeu_si128(halves, _mm256_cvtps_ph(low, _MM_FROUND_TO_NEAREST_INT));
    _mm_storeu_si128(halves + 1, _mm256_cvtps_ph(high, _MM_FROUND_TO_NEAREST_INT));
  }
  return i;
}

}  // namespace

int to_halves_in_hardware(const float* from, int count, Float16* to) {
  // Every CPU with AVX2 has F16C, and older compilers cannot test for "f16c" here.
  return __builtin_cpu_supports("avx2") ? to_halves_by_f16c(from, count, to) : 0;
}

#else

int to_halves_in_hardware(const float* /*from*/, int /*count*/, Float16* /*to*/) { return 0; }

#endif

}  // namespace voxaug::detail
