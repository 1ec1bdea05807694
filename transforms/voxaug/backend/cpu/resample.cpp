#include "voxaug/kernels/resample.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "voxaug/backend/cpu/cpu_backend.h"
#include "voxaug/backend/cpu/row_writer.h"

namespace voxaug::detail {
namespace {

VOXAUG_VECTORISED void add_weighted_row(const void* row, DType dtype, std::int64_t stride,
                                        double weight, std::span<double> sums) {
  visit_dtype(dtype, [&]<class T>(T) {
    const auto* __restrict from = static_cast<const T*>(row);
    double* __restrict to = sums.data();
    const auto count = std::ssize(sums);
    if (stride == 1) {
      for (std::int64_t i = 0; i < count; ++i) to[i] += weight * convert<double>(from[i]);
    } else {
      for (std::int64_t i = 0; i < count; ++i) to[i] += weight * convert<double>(from[i * stride]);
    }
  });
}

/// The taps along a row, which are the same for all rows, laid out for vectors: the first tap of
/// every sample, then the second. `places` are source indices, counted from the first voxel that
/// the row reads.
struct RowTaps {
  RowTaps(const ResampleJob& job, int axis)
      : length(job.output.axes[3].extent), count(job.tables[axis].count) {
    for (int k = 0; k < count; ++k) {
      for (int i = 0; i < length; ++i) {
        const Taps taps = job.taps(axis, {0, 0, i});
        places.push_back(taps.index[k]);
        if (job.blends) weights.push_back(taps.weight[k]);
      }
    }
    int last = 0;
    for (const int index : places) last = std::max(last, index);
    first = last;
    for (const int index : places) first = index == kOutside ? first : std::min(first, index);
    reach = last - first + 1;
    for (int& place : places) place = place == kOutside ? reach : place - first;
  }

  int length;
  int count;
  int first = 0;
  /// How many source voxels the row spans. In `places`, this value marks a voxel outside the
  /// source.
  int reach = 0;
  std::vector<int> places;
  std::vector<double> weights;
};

/// `sums` is scratch. `line` ends in a zero, for the voxels outside.
VOXAUG_VECTORISED void blend_along(const RowTaps& taps, const double* __restrict line,
                                   double* __restrict sums, float* __restrict samples) {
  const std::int64_t length = taps.length;
  std::fill_n(sums, length, 0);
  for (int k = 0; k < taps.count; ++k) {
    const int* __restrict places = taps.places.data() + (k * length);
    const double* __restrict weights = taps.weights.data() + (k * length);
    for (std::int64_t i = 0; i < length; ++i) sums[i] += weights[i] * line[places[i]];
  }
  for (std::int64_t i = 0; i < length; ++i) samples[i] = static_cast<float>(sums[i]);
}

/// Samples the rows of one job into a buffer, from which they are padded and written.
class RowSampler {
 public:
  explicit RowSampler(const ResampleJob& job)
      : job_(job),
        row_axis_(job.walks[2].axis),
        along_(job, row_axis_),
        samples_(along_.length),
        sums_(along_.length),
        across_(along_.reach + 1) {}

  SourceRow operator()(int channel, int i, int j) {
    const std::array taps{job_.taps(0, {i, j, 0}), job_.taps(1, {i, j, 0}),
                          job_.taps(2, {i, j, 0})};
    const auto is_linear = [](const Taps& axis) { return axis.count == 2; };
    if (!job_.blends) {
      pick(channel, taps);
    } else if (row_axis_ == 2) {
      blend_separably(channel, taps[0], taps[1]);
    } else if (row_axis_ == 0 && std::ranges::all_of(taps, is_linear)) {
      blend_along_x(channel, taps[1], taps[2]);
    } else {
      job_.visit(channel, [&](const auto& sample) {
        auto* to = samples<decltype(sample({}))>();
        for (int k = 0; k < along_.length; ++k) to[k] = sample({i, j, k});
      });
    }
    return {.data = samples_.data(), .dtype = job_.sample_type()};
  }

 private:
  template <class T>
  T* samples() {
    return reinterpret_cast<T*>(samples_.data());
  }

  void pick(int channel, const std::array<Taps, 3>& taps) {
    visit_bits(job_.dtype, [&]<class Bits>(Bits) {
      Bits* to = samples<Bits>();
      const Bits* row = job_.row<Bits>(channel, 0, 0);
      for (int axis = 0; axis < 3; ++axis) {
        if (axis == row_axis_) continue;
        if (*taps[axis].index == kOutside) {
          std::fill_n(to, along_.length, Bits{});
          picked_from_ = nullptr;
          return;
        }
        row += *taps[axis].index * job_.strides[axis + 1];
      }
      const std::int64_t stride = job_.strides[row_axis_ + 1];
      const int outside = along_.reach;
      if (std::exchange(picked_from_, row) == row) return;
      row += along_.first * stride;
      for (const int place : std::span(along_.places).first(along_.length))
        *to++ = place == outside ? Bits{} : row[place * stride];
    });
  }

  /// `ResampleJob::blend` for an output with x fastest, as ITK and files have it. The four lines of
  /// the source are converted once, and a voxel outside is a zero at their end.
  VOXAUG_VECTORISED void blend_along_x(int channel, const Taps& y, const Taps& z) {
    const std::int64_t size = along_.reach;
    const std::int64_t stride = job_.strides[1];
    lines_.assign(size + 1, {});
    auto* __restrict lines = lines_.data();
    visit_dtype(job_.dtype, [&]<class T>(T) {
      for (int line = 0; line < 4; ++line) {
        const int j = y.index[line / 2];
        const int k = z.index[line % 2];
        if (j == kOutside || k == kOutside) continue;
        const T* from = job_.row<T>(channel, along_.first, j) + (k * job_.strides[3]);
        for (std::int64_t i = 0; i < size; ++i) lines[i][line] = convert<double>(from[i * stride]);
      }
    });
    auto* __restrict to = samples<float>();
    const std::int64_t length = along_.length;
    const int* __restrict places = along_.places.data();
    const double* __restrict x_weights = along_.weights.data();
    const std::array y_weights{y.weight[0], y.weight[1]};
    const std::array z_weights{z.weight[0], z.weight[1]};
    for (std::int64_t sample = 0; sample < length; ++sample) {
      std::array<double, 2> across{};
      for (const std::int64_t tap : {sample, length + sample}) {
        const auto& values = lines[places[tap]];
        for (int j = 0; j < 2; ++j) {
          for (int k = 0; k < 2; ++k)
            across[k] += x_weights[tap] * y_weights[j] * values[(2 * j) + k];
        }
      }
      *to++ = static_cast<float>(0.0 + (z_weights[0] * across[0]) + (z_weights[1] * across[1]));
    }
  }

  /// `ResampleJob::blend`, with the blend across rows done once for the whole row.
  void blend_separably(int channel, const Taps& x, const Taps& y) {
    std::ranges::fill(across_, 0);
    for (int i = 0; i < x.count; ++i) {
      for (int j = 0; j < y.count; ++j) {
        if (x.index[i] == kOutside || y.index[j] == kOutside) continue;
        visit_bits(job_.dtype, [&]<class Bits>(Bits) {
          const Bits* row =
              job_.row<Bits>(channel, x.index[i], y.index[j]) + (along_.first * job_.strides[3]);
          add_weighted_row(row, job_.dtype, job_.strides[3], x.weight[i] * y.weight[j],
                           std::span(across_).first(along_.reach));
        });
      }
    }
    blend_along(along_, across_.data(), sums_.data(), samples<float>());
  }

  const ResampleJob& job_;
  /// The axis of the source that a row runs along.
  int row_axis_;
  RowTaps along_;
  std::vector<Wide> samples_;
  /// The source row that `samples_` were copied from. Upsampling asks for the same row repeatedly.
  const void* picked_from_ = nullptr;
  std::vector<double> sums_;
  std::vector<double> across_;
  std::vector<std::array<double, 4>> lines_;
};

}  // namespace

void ResampleJob::run(CpuBackend& backend, std::span<const ResampleJob> jobs) {
  const auto divide = [](const ResampleJob& job) {
    return CpuBackend::Units{.count = count_rows(job.output), .voxels = job.output.axes[3].size};
  };
  backend.launch(jobs, divide, [](const ResampleJob& job, std::int64_t first, std::int64_t end) {
    write_sampled_rows(job.output, first, end, RowSampler(job));
  });
}

}  // namespace voxaug::detail
