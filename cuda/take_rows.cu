#include <algorithm>

#include "voxaug/cuda/cuda_backend.cuh"
#include "voxaug/kernels/take_rows.h"

namespace voxaug::detail {
namespace {

constexpr int kCopyThreads = 256;
constexpr std::int64_t kMostBlocks = 1 << 16;

template <class Word>
__global__ void __launch_bounds__(kCopyThreads)
    take_rows_kernel(const TakeRowsJob job, const std::int64_t row_words) {
  const std::int64_t step = std::int64_t{gridDim.x} * kCopyThreads;
  for (std::int64_t word = (blockIdx.x * kCopyThreads) + threadIdx.x; word < job.rows * row_words;
       word += step) {
    const std::int64_t from = (job.indices[word / row_words] * row_words) + (word % row_words);
    static_cast<Word*>(job.output)[word] = static_cast<const Word*>(job.source)[from];
  }
}

template <class Word>
void take_in_words(CudaBackend& backend, const TakeRowsJob& job) {
  const std::int64_t row_words = job.row_bytes / std::int64_t{sizeof(Word)};
  const std::int64_t blocks =
      std::min(((job.rows * row_words - 1) / kCopyThreads) + 1, kMostBlocks);
  backend.launch("take_rows", take_rows_kernel<Word>, {static_cast<unsigned>(blocks), kCopyThreads},
                 job, row_words);
}

}  // namespace

void TakeRowsJob::run(CudaBackend& backend, std::span<const TakeRowsJob> jobs) {
  for (const TakeRowsJob& job : jobs) {
    const std::uintptr_t offsets = reinterpret_cast<std::uintptr_t>(job.source) |
                                   reinterpret_cast<std::uintptr_t>(job.output) | job.row_bytes;
    const auto take = offsets % sizeof(uint4) == 0      ? take_in_words<uint4>
                      : offsets % sizeof(unsigned) == 0 ? take_in_words<unsigned>
                                                        : take_in_words<std::uint8_t>;
    take(backend, job);
  }
}

}  // namespace voxaug::detail
