#pragma once

namespace voxaug::detail {
/// The size of a CPU cache line, in bytes.
inline constexpr int kCacheLine = 64;
}  // namespace voxaug::detail

/// Marks maths that is written once and compiled for both the host and the GPU.
#ifdef __CUDACC__
#define VOXAUG_HD __host__ __device__ __forceinline__
#define VOXAUG_HD_CALLED __host__ __device__ __noinline__ inline
#else
#define VOXAUG_HD inline __attribute__((always_inline))
#define VOXAUG_HD_CALLED inline
#endif

/// Compiles a function for several instruction sets, of which one is chosen at load time. `flatten`
/// inlines the function's helpers into each clone. Cloning is off under the sanitizers and Clang:
/// ThreadSanitizer crashes in the resolvers, the other sanitizers take minutes to compile the
/// clones, and Clang cannot clone templates.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__) && !defined(VOXAUG_SANITIZED)
#define VOXAUG_CLONED(...) __attribute__((target_clones(__VA_ARGS__, "default"), flatten))
#else
#define VOXAUG_CLONED(...)
#endif

/// For AVX2.
#define VOXAUG_VECTORISED VOXAUG_CLONED("arch=x86-64-v3")
/// For AVX-512 too, which is worth its build time only in compute-bound loops.
#define VOXAUG_WIDELY_VECTORISED VOXAUG_CLONED("arch=x86-64-v4", "arch=x86-64-v3")

/// Unrolls a loop on the GPU, where an array stays in registers only if every index is constant.
#ifdef __CUDA_ARCH__
#define VOXAUG_UNROLL _Pragma("unroll")
#else
#define VOXAUG_UNROLL
#endif

/// Unrolls a long loop on the GPU, so that the memory loads of several iterations overlap.
#ifdef __CUDA_ARCH__
#define VOXAUG_UNROLL_BY_16 _Pragma("unroll 16")
#else
#define VOXAUG_UNROLL_BY_16
#endif

/// VOXAUG_ALWAYS_UNROLL unrolls a short loop on the CPU too, which lets an enclosing loop be
/// vectorised. VOXAUG_INDEPENDENT tells the compiler that iterations touch different memory.
#ifdef __CUDACC__
#define VOXAUG_ALWAYS_UNROLL VOXAUG_UNROLL
#define VOXAUG_INDEPENDENT
#elif defined(__clang__)
#define VOXAUG_ALWAYS_UNROLL
#define VOXAUG_INDEPENDENT
#else
#define VOXAUG_ALWAYS_UNROLL _Pragma("GCC unroll 32")
#define VOXAUG_INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif
