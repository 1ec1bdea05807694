#include "voxaug/kernels/pack.h"

#include <array>
#include <bit>

#include "voxaug/backend/cpu/cpu_backend.h"
#include "voxaug/core/bit_mask.h"

namespace voxaug::detail {
namespace {

constexpr int kBlockVoxels = PackJob::kBlockVoxels;

/// Eight bytes of 0 or 1 to one byte: the product shifts each to its own bit of the top byte.
std::uint8_t pack_eight(const std::uint8_t* flags) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, flags, sizeof bytes);
  return static_cast<std::uint8_t>((bytes * 0x0102040810204080U) >> 56U);
}

VOXAUG_VECTORISED void pack_block(const PackJob& job, std::int64_t block) {
  const std::int64_t first = block * kBlockVoxels;
  const auto count = static_cast<int>(std::min<std::int64_t>(kBlockVoxels, job.voxels - first));
  std::array<std::uint8_t, kBlockVoxels> flags{};
  visit_dtype(job.dtype, [&]<class T>(T) {
    job.test.visit<T>([&](auto passes) {
      for (int channel = 0; channel < job.channels; ++channel) {
        const T* voxels =
            static_cast<const T*>(job.source) + (channel * job.channel_stride) + first;
        for (int i = 0; i < count; ++i) flags[i] |= static_cast<std::uint8_t>(passes(voxels[i]));
      }
    });
  });
  const std::int64_t first_word = first / BitMask::kWordBits;
  const std::span words(job.words + first_word, BitMask::words_for(count));
  auto* bytes = reinterpret_cast<std::uint8_t*>(words.data());
  for (std::size_t i = 0; i < words.size_bytes(); ++i) bytes[i] = pack_eight(&flags[8 * i]);
  if (job.excluded != nullptr) {
    const std::uint64_t* excluded = job.excluded + first_word;
    for (std::uint64_t& word : words) word &= ~*excluded++;
  }
  if (job.counts != nullptr) {
    int set = 0;
    for (const std::uint64_t word : words) set += std::popcount(word);
    job.counts[block] = static_cast<std::uint16_t>(set);
  }
}

}  // namespace

void PackJob::run(CpuBackend& backend, std::span<const PackJob> jobs) {
  const auto divide = [](const PackJob& job) {
    return CpuBackend::Units{.count = job.blocks(), .voxels = kBlockVoxels};
  };
  backend.launch(jobs, divide, [](const PackJob& job, std::int64_t first, std::int64_t end) {
    for (std::int64_t block = first; block < end; ++block) pack_block(job, block);
  });
}

}  // namespace voxaug::detail
