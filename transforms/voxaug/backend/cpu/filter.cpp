#include "voxaug/kernels/filter.h"

#include <vector>

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {
namespace {

struct WeightedRow {
  const float* values;
  float weight;
};

/// `to[i]` is the sum over `rows` of weight times `values[i]`.
VOXAUG_VECTORISED void sum_rows(std::span<const WeightedRow> rows, int length, float* to) {
  // NOLINTNEXTLINE(modernize-use-using): Clang ignores the alignment of an alias.
  typedef float Vector __attribute__((vector_size(32), aligned(4)));
  constexpr int kWidth = sizeof(Vector) / sizeof(float);
  const auto sum_block = [&]<int kVectors>(int first) {
    Vector sums[kVectors] = {};  // NOLINT(*-avoid-c-arrays): std::array drops the alignment.
    for (const auto& [values, weight] : rows) {
      for (int v = 0; v < kVectors; ++v)
        sums[v] += weight * reinterpret_cast<const Vector*>(values + first)[v];
    }
    for (int v = 0; v < kVectors; ++v) reinterpret_cast<Vector*>(to + first)[v] = sums[v];
  };
  int first = 0;
  for (; length - first >= 4 * kWidth; first += 4 * kWidth) sum_block.operator()<4>(first);
  for (; first < length && length >= kWidth; first += kWidth)
    sum_block.operator()<1>(std::min(first, length - kWidth));
  for (; first < length; ++first) {
    to[first] = 0;
    for (const auto& [values, weight] : rows) to[first] += weight * values[first];
  }
}

/// Filters a band of rows in one plane along all three axes, so that no pass leaves the cache.
class BandFilter {
 public:
  explicit BandFilter(const FilterJob& job)
      : job_(job), length_(job.shape[3]), line_(length_ + (2 * job.kernels[2].radius)) {
    if (job.kernels[0].weights != nullptr) plane_.resize(plane_size());
  }

  /// The rows in a band: a whole plane if there is a pass along x, whose results bands would have
  /// to share.
  static int band_rows(const FilterJob& job) {
    return job.kernels[0].weights != nullptr ? job.shape[2] : std::min(job.shape[2], 32);
  }

  void filter(std::int64_t plane, int first_row) {
    const float* source = along_x(plane);
    for (int y = first_row; y < std::min(first_row + band_rows(job_), job_.shape[2]); ++y) {
      float* target = job_.target + (plane * plane_size()) + (y * length_);
      const bool last_pass = job_.kernels[2].weights == nullptr;
      collect(1, y, source, length_);
      sum_rows(rows_, job_.shape[3], last_pass ? target : line_.data() + job_.kernels[2].radius);
      if (!last_pass) along_z(target);
    }
  }

 private:
  std::int64_t plane_size() const { return job_.shape[2] * length_; }

  /// Lists the rows, `stride` apart from `first` on, that add up to position i of an axis.
  void collect(int axis, int i, const float* first, std::int64_t stride) {
    const auto& [weights, radius] = job_.kernels[axis];
    rows_.clear();
    for (int tap = -radius; tap <= radius; ++tap) {
      const int source_index = fold(i + tap, job_.shape[axis + 1], job_.boundary);
      if (source_index != kOutside)
        rows_.push_back(
            {first + (source_index * stride), weights != nullptr ? weights[tap + radius] : 1});
    }
  }

  const float* along_x(std::int64_t plane) {
    if (plane_.empty()) return job_.source + (plane * plane_size());
    const auto x = static_cast<int>(plane % job_.shape[1]);
    collect(0, x, job_.source + ((plane - x) * plane_size()), plane_size());
    for (int y = 0; y < job_.shape[2]; ++y) {
      sum_rows(rows_, job_.shape[3], plane_.data() + (y * length_));
      for (WeightedRow& row : rows_) row.values += length_;
    }
    return plane_.data();
  }

  void along_z(float* target) {
    const auto& [weights, radius] = job_.kernels[2];
    const int length = job_.shape[3];
    float* row = line_.data() + radius;
    for (int beyond = 1; beyond <= radius && job_.boundary != Boundary::kConstant; ++beyond) {
      row[-beyond] = row[fold(-beyond, length, job_.boundary)];
      row[length - 1 + beyond] = row[fold(length - 1 + beyond, length, job_.boundary)];
    }
    if (shifts_.empty()) {
      for (int tap = 0; tap <= 2 * radius; ++tap) shifts_.push_back({&line_[tap], weights[tap]});
    }
    sum_rows(shifts_, length, target);
  }

  const FilterJob& job_;
  std::int64_t length_;
  std::vector<float> plane_;
  /// `line_` is a row with its padding, and `shifts_` holds that row shifted for each tap along z.
  std::vector<float> line_;
  std::vector<WeightedRow> shifts_;
  std::vector<WeightedRow> rows_;
};

int bands_per_plane(const FilterJob& job) {
  return ((job.shape[2] - 1) / BandFilter::band_rows(job)) + 1;
}

}  // namespace

void FilterJob::run(CpuBackend& backend, std::span<const FilterJob> jobs) {
  const auto divide = [](const FilterJob& job) {
    return CpuBackend::Units{
        .count = std::int64_t{job.shape[0]} * job.shape[1] * bands_per_plane(job),
        .voxels = std::int64_t{BandFilter::band_rows(job)} * job.shape[3]};
  };
  backend.launch(jobs, divide, [](const FilterJob& job, std::int64_t first, std::int64_t end) {
    BandFilter bands(job);
    const int count = bands_per_plane(job);
    for (std::int64_t unit = first; unit < end; ++unit)
      bands.filter(unit / count, static_cast<int>(unit % count) * BandFilter::band_rows(job));
  });
}

}  // namespace voxaug::detail
