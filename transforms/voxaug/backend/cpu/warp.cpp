#include "voxaug/kernels/warp.h"

#include <algorithm>
#include <vector>

#include "voxaug/backend/cpu/cpu_backend.h"
#include "voxaug/backend/cpu/row_writer.h"
#include "voxaug/backend/cpu/warp_inner.h"
#include "voxaug/backend/cpu/warp_piece.h"
#include "voxaug/backend/cpu/warp_prefetch.h"

namespace voxaug::detail {
namespace {

using namespace warping;

Points ramp_of(const WarpJob& job) {
  Points ramp{};
  const Point& step = job.steps[2];
  for (int k = 0; k < std::min(kPiece, job.output.axes[3].extent); ++k)
    ramp.set(k, {k * step[0], k * step[1], k * step[2]});
  return ramp;
}

bool is_plain_cubic(const WarpJob& job) {
  return job.reader.blend == Blend::kCubic && job.is_straight() && job.absent_axes == 1 &&
         std::min(job.sizes[1], job.sizes[2]) >= 4;
}

/// Samples the rows of one job into a buffer, from which they are padded and written.
class RowSampler {
 public:
  explicit RowSampler(const WarpJob& job)
      : ramp_(ramp_of(job)),
        inner_(job, ramp_),
        prefetch_(job),
        job_(job),
        length_(job.output.axes[3].extent),
        has_cells_(job.reads_near_cells() && job.reader.out_of_bounds == OutOfBounds::kKeep),
        samples_(length_ + InnerSampler::kOverrun) {}

  SourceRow operator()(int channel, int i, int j) {
    row_ = {.channel = channel, .i = i, .j = j};
    if (has_cells_ && job_.is_straight()) {
      prefetch_(channel, i, j);
      sample_straight();
    } else if (is_plain_cubic(job_)) {
      for (int first = 0; first < length_; first += kPiece) {
        sample_cubic(job_, ramp_, channel, {i, j, first}, std::min(kPiece, length_ - first),
                     reinterpret_cast<float*>(place_of(first)));
      }
    } else {
      sample_anywhere({0, length_});
    }
    return {.data = samples_.data(), .dtype = job_.sample_type()};
  }

 private:
  struct Row {
    int channel;
    int i;
    int j;
  };

  std::byte* place_of(int k) {
    return reinterpret_cast<std::byte*>(samples_.data()) +
           (std::int64_t{k} * size_of(job_.sample_type()));
  }

  void sample_straight() {
    const Point start = job_.straight_point({row_.i, row_.j, 0});
    const bool has_zeros_around =
        job_.reader.boundary == Boundary::kConstant && job_.fill_bits == 0;
    const Stretch near = has_zeros_around ? inner_.near(start) : Stretch{0, length_};
    Stretch inner = inner_.inner(start);
    if (inner.size() == 0) inner = {near.end, near.end};
    for (int first = inner.begin; first < inner.end; first += kPiece) {
      const int count = std::min(kPiece, inner.end - first);
      if (!inner_.sample(row_.channel, job_.straight_point({row_.i, row_.j, first}), count,
                         place_of(first)))
        sample_anywhere({first, first + count});
    }
    sample_anywhere({near.begin, inner.begin});
    sample_anywhere({inner.end, near.end});
    std::fill(place_of(0), place_of(near.begin), std::byte{0});
    std::fill(place_of(near.end), place_of(length_), std::byte{0});
  }

  void sample_anywhere(Stretch stretch) {
    constexpr int kWorthVectors = 8;
    if (stretch.size() == 0) return;
    if (has_cells_ && stretch.size() >= kWorthVectors) {
      for (int first = stretch.begin; first < stretch.end; first += kPiece) {
        sample_cells(job_, ramp_, row_.channel, {row_.i, row_.j, first},
                     std::min(kPiece, stretch.end - first), place_of(first));
      }
      return;
    }
    job_.visit(row_.channel, [&](const auto& sample) {
      auto* to = reinterpret_cast<decltype(sample({}))*>(samples_.data());
      for (int k = stretch.begin; k < stretch.end; ++k) to[k] = sample({row_.i, row_.j, k});
    });
  }

  Points ramp_;
  InnerSampler inner_;
  PlanePrefetcher prefetch_;
  const WarpJob& job_;
  Row row_{};
  int length_;
  bool has_cells_;
  std::vector<Wide> samples_;
};

}  // namespace

void WarpJob::run(CpuBackend& backend, std::span<const WarpJob> jobs) {
  const auto divide = [](const WarpJob& job) {
    return CpuBackend::Units{.count = count_rows(job.output), .voxels = job.output.axes[3].size};
  };
  backend.launch(jobs, divide, [](const WarpJob& job, std::int64_t first, std::int64_t end) {
    write_sampled_rows(job.output, first, end, RowSampler(job));
  });
}

}  // namespace voxaug::detail
