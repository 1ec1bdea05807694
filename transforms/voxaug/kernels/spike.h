// A change to one frequency of an image is a plane wave. So a spike needs the image's coefficient
// at that frequency alone: each column is summed, and then those sums are added up.

#pragma once

#include <algorithm>

#include "voxaug/kernels/elementary.h"
#include "voxaug/kernels/fourier.h"
#include "voxaug/kernels/operand.h"
#include "voxaug/kernels/pass.h"

namespace voxaug::detail {

/// Adds a k-space spike to an image, without a full Fourier transform.
struct SpikeJob {
  VOXAUG_OPERATION(SpikeJob);
  static constexpr Target kTarget = Target::kReplaced;

  /// One axis of the wave.
  struct Axis {
    int length = 1;
    int frequency = 0;
    /// exp(-2 pi i k / length).
    const Complex<>* roots = nullptr;

    VOXAUG_HD int phase_at(int i) const {
      return static_cast<int>(std::int64_t{i} * frequency % length);
    }
    VOXAUG_HD int next(int phase) const {
      return phase < length - frequency ? phase + frequency : phase - (length - frequency);
    }
  };

  /// Contiguous (x, y, z) arrays. `target` gets `base` plus the real part of the wave that would
  /// put the spike into the spectrum of `source`.
  const float* source = nullptr;
  const float* base = nullptr;
  float* target = nullptr;
  std::array<Axis, 3> axes;
  /// The logarithm of the coefficient's new magnitude. Its phase is kept.
  Operand level;
  /// If set, the coefficient is instead increased by `level` times the sum of the absolute voxel
  /// values.
  bool is_relative = false;
};

/// A job, and where its passes leave their results.
struct Spiking {
  template <class Real>
  struct Sums {
    Complex<Real> coefficient;
    Real magnitudes;
  };

  /// Reading ahead lets a GPU wait for several values at once.
  static constexpr int kAhead = 16;
  /// The column sums are added up in `kParts` parts, and the parts in `kGroups` groups.
  static constexpr int kParts = 256;
  static constexpr int kGroups = 16;
  using Parts = std::array<Sums<double>, kParts>;

  SpikeJob job;
  Complex<>* amplitude;
  Sums<float>* by_column;

  VOXAUG_HD int columns() const { return job.axes[1].length * job.axes[2].length; }

  VOXAUG_HD Complex<> root_of_column(int column) const {
    const auto& [along, across, inner] = job.axes;
    return across.roots[across.phase_at(column / inner.length)] *
           inner.roots[inner.phase_at(column % inner.length)];
  }

  /// `each(count, work)` shares out `work(i)` for i below `count`, and waits for all of it.
  template <class Each>
  VOXAUG_HD void find_amplitude(Parts& parts, const Each& each) const {
    each(kParts, [&](int i) {
      parts[i] =
          sum_of(by_column + i, i < columns() ? ((columns() - 1 - i) / kParts) + 1 : 0, kParts);
    });
    each(kGroups, [&](int i) { parts[i] = sum_of(&parts[i], kParts / kGroups, kGroups); });
    each(1, [&](int) { *amplitude = amplitude_for(sum_of(parts.data(), kGroups, 1)); });
  }

 private:
  VOXAUG_HD Complex<> amplitude_for(const Sums<double>& sums) const {
    const auto [present, magnitudes] = sums;
    Complex<double> change{job.level.number() * magnitudes, 0};
    if (!job.is_relative) {
      const double wanted = exponential(job.level.number());
      const double size = std::sqrt((present.re * present.re) + (present.im * present.im));
      change = size == 0 ? Complex<double>{wanted, 0} : ((wanted / size) - 1) * present;
    }
    const double voxels = static_cast<double>(job.axes[0].length) * columns();
    return {static_cast<float>(change.re / voxels), static_cast<float>(change.im / voxels)};
  }

  template <class Real>
  VOXAUG_HD static Sums<double> sum_of(const Sums<Real>* parts, int count, std::int64_t stride) {
    Sums<double> sums{};
    for (int first = 0; first < count; first += kAhead) {
      std::array<Sums<Real>, kAhead> read{};
      VOXAUG_UNROLL
      for (int k = 0; k < kAhead; ++k) {
        if (first + k < count) read[k] = parts[(first + k) * stride];
      }
      VOXAUG_UNROLL
      for (const auto& [part, magnitudes] : read)
        sums = {sums.coefficient + Complex<double>{part.re, part.im}, sums.magnitudes + magnitudes};
    }
    return sums;
  }
};

struct SumAlongX : Spiking {
  VOXAUG_HD Rows rows() const { return {.length = columns(), .cost = job.axes[0].length}; }

  template <int kMost>
  VOXAUG_HD void work(std::int64_t /*row*/, int first, int count) const {
    const SpikeJob::Axis axis = job.axes[0];
    std::array<float, kMost> re{};
    std::array<float, kMost> im{};
    std::array<float, kMost> magnitudes{};
    const float* values = job.source + first;
    int phase = 0;
    VOXAUG_UNROLL_BY_16
    for (int x = 0; x < axis.length; ++x, values += columns(), phase = axis.next(phase)) {
      const Complex<> root = axis.roots[phase];
      for (int i = 0; i < count; ++i) {
        re[i] += values[i] * root.re;
        im[i] += values[i] * root.im;
        magnitudes[i] += std::abs(values[i]);
      }
    }
    for (int i = 0; i < count; ++i)
      by_column[first + i] = {Complex<>{re[i], im[i]} * root_of_column(first + i), magnitudes[i]};
  }
};

struct AddWave : Spiking {
  /// Each work item writes this many planes.
  static constexpr int kPlanes = 16;

  VOXAUG_HD Rows rows() const {
    return {(job.axes[0].length + kPlanes - 1) / kPlanes, columns(), kPlanes};
  }

  template <int kMost>
  VOXAUG_HD void work(std::int64_t slab, int first, int count) const {
    // NOLINTBEGIN(*-member-init): written before they are read.
    std::array<float, kMost> re;
    std::array<float, kMost> im;
    // NOLINTEND(*-member-init)
    for (int i = 0; i < count; ++i) {
      const Complex<> wave = *amplitude * root_of_column(first + i).conjugate();
      re[i] = wave.re;
      im[i] = wave.im;
    }
    const auto start = static_cast<int>(slab * kPlanes);
    const std::int64_t offset = (std::int64_t{start} * columns()) + first;
    add(job.base + offset, job.target + offset, start, re.data(), im.data(), count);
  }

 private:
  VOXAUG_HD void add(const float* __restrict base, float* __restrict target, int start,
                     const float* re, const float* im, int count) const {
    const SpikeJob::Axis axis = job.axes[0];
    const int planes = axis.length - start < kPlanes ? axis.length - start : kPlanes;
    const std::int64_t stride = columns();
    int phase = axis.phase_at(start);
    VOXAUG_UNROLL_BY_16
    for (int x = 0; x < planes; ++x, phase = axis.next(phase)) {
      const Complex<> root = axis.roots[phase];
      for (int i = 0; i < count; ++i)
        target[(x * stride) + i] = base[(x * stride) + i] + ((re[i] * root.re) + (im[i] * root.im));
    }
  }
};

/// `find_amplitudes(all)` is the backend's way to call `find_amplitude` on each.
template <class Backend, class FindAmplitudes>
void add_spikes(Backend& backend, std::span<const SpikeJob> jobs, FindAmplitudes find_amplitudes) {
  using Sums = Spiking::Sums<float>;
  std::vector<Spiking> all;
  const auto scratch = share_scratch<Sums>(
      backend, jobs,
      [](const SpikeJob& job) {
        return 1 + (std::int64_t{job.axes[1].length} * job.axes[2].length);
      },
      [&](const SpikeJob& job, Sums* own) { all.push_back({job, &own->coefficient, own + 1}); });
  run_pass_of<SumAlongX>(backend, "a spike", all);
  find_amplitudes(all);
  run_pass_of<AddWave>(backend, "a spike", all);
}

}  // namespace voxaug::detail
