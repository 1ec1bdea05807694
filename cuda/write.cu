#include <algorithm>
#include <array>
#include <cstring>

#include "staging.cuh"
#include "voxaug/cuda/cuda_backend.cuh"

namespace voxaug::detail {
namespace {

template <int kWords>
struct Payload {
  std::array<std::uint64_t, kWords> words;
};

template <int kWords>
__global__ void write_kernel(std::uint64_t* target, int count,
                             const __grid_constant__ Payload<kWords> payload) {
  const int i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x);
  if (i < count) target[i] = payload.words[i];
}

template <int kWords>
void write_piece(cudaStream_t stream, std::uint64_t* target, std::span<const std::uint64_t> words) {
  constexpr unsigned kThreads = 32;  // Lanes that read different parameters take turns.
  Payload<kWords> payload{};
  std::ranges::copy(words, payload.words.begin());
  const auto count = static_cast<unsigned>(words.size());
  // This kernel replaces an upload, and so is not counted as a launch.
  write_kernel<<<(count + kThreads - 1) / kThreads, kThreads, 0, stream>>>(
      target, static_cast<int>(count), payload);
  check(cudaGetLastError(), "writing a table");
}

}  // namespace

void CudaBackend::write(std::uint64_t* target, std::span<const std::uint64_t> words) {
  constexpr int kSmall = 500;
  constexpr int kLarge = 4000;
  // A copy is quicker than launches with long parameters, but a graph could not replay it.
  if (words.size() > kLarge / 2 && !is_capturing()) {
    Staging staging(*this, words.size_bytes());
    std::memcpy(staging.data(), words.data(), words.size_bytes());
    staging.send(target);
    return;
  }
  const DeviceGuard guard(device_);
  for (std::size_t first = 0; first < words.size(); first += kLarge) {
    const auto piece = words.subspan(first, std::min<std::size_t>(kLarge, words.size() - first));
    (piece.size() <= kSmall ? write_piece<kSmall> : write_piece<kLarge>)(stream_, target + first,
                                                                         piece);
  }
}

}  // namespace voxaug::detail
