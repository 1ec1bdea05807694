#include "voxaug/kernels/channels.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {
namespace {

/// Small enough that the channels of a piece stay in the cache between passes.
constexpr int kPiece = 1024;

std::int64_t pieces_in_row(const ChannelJob& job) { return (job.inner + kPiece - 1) / kPiece; }

VOXAUG_WIDELY_VECTORISED void work_on_piece(const ChannelJob& job, std::int64_t piece) {
  const std::int64_t inner = piece % pieces_in_row(job) * kPiece;
  work_across_channels<kPiece>(job, piece / pieces_in_row(job), inner,
                               static_cast<int>(std::min<std::int64_t>(kPiece, job.inner - inner)));
}

}  // namespace

void ChannelJob::run(CpuBackend& backend, std::span<const ChannelJob> jobs) {
  const auto divide = [](const ChannelJob& job) {
    return CpuBackend::Units{.count = job.outer * pieces_in_row(job),
                             .voxels = std::min<std::int64_t>(kPiece, job.inner) * job.channels};
  };
  backend.launch(jobs, divide, [](const ChannelJob& job, std::int64_t first, std::int64_t end) {
    for (std::int64_t piece = first; piece < end; ++piece) work_on_piece(job, piece);
  });
}

}  // namespace voxaug::detail
