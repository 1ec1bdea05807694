// Decodes slices into the voxels of their volumes.

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "voxaug/formats/itk/dicom_slices.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

bool is_scaled(const Slice& slice) { return slice.slope != 1 || slice.intercept != 0; }

/// As in ITK: the smallest integer type for all that the slices could hold, or else float64.
DType dtype_for(const Slices& slices) {
  const DType stored = slices.front().pixels->dtype();
  if (std::ranges::all_of(slices, [&](const Slice& slice) {
        return !is_scaled(slice) && slice.pixels->dtype() == stored;
      }))
    return stored;
  double lowest = 0;
  double highest = 0;
  for (const Slice& slice : slices) {
    if (is_floating(slice.pixels->dtype()) || std::trunc(slice.slope) != slice.slope ||
        std::trunc(slice.intercept) != slice.intercept)
      return DType::kFloat64;
    const auto [low, high] = slice.pixels->range();
    for (const double end : {low, high}) {
      lowest = std::min(lowest, (end * slice.slope) + slice.intercept);
      highest = std::max(highest, (end * slice.slope) + slice.intercept);
    }
  }
  using enum DType;
  for (const DType dtype : {kUInt8, kInt8, kUInt16, kInt16, kUInt32, kInt32}) {
    if (range_of(dtype).first <= lowest && highest <= range_of(dtype).second) return dtype;
  }
  return kFloat64;
}

/// Writes `stored` samples of a slice as values of `dtype`.
void convert(const Slice& slice, std::span<const std::byte> stored, DType dtype,
             std::span<std::byte> out) {
  if (!is_scaled(slice) && slice.pixels->dtype() == dtype) {
    std::ranges::copy(stored, out.begin());
    return;
  }
  std::array<double, 1024> values;
  const std::size_t total = out.size() / size_of(dtype);
  for (std::size_t start = 0; start < total; start += values.size()) {
    const std::size_t count = std::min(values.size(), total - start);
    visit_dtype(slice.pixels->dtype(), [&]<class T>(T) {
      if constexpr (std::is_arithmetic_v<T>) {
        const T* from = reinterpret_cast<const T*>(stored.data()) + start;
        for (std::size_t k = 0; k < count; ++k)
          values[k] = (static_cast<double>(from[k]) * slice.slope) + slice.intercept;
      }
    });
    visit_dtype(dtype, [&]<class T>(T) {
      if constexpr (std::is_arithmetic_v<T>) {
        T* to = reinterpret_cast<T*>(out.data()) + start;
        for (std::size_t k = 0; k < count; ++k) to[k] = static_cast<T>(values[k]);
      }
    });
  }
}

/// Writes the part of a decoded `frame` that is the slice.
void fill(const Slice& slice, const Bytes& frame, DType dtype, std::span<std::byte> out) {
  const std::size_t pixel = slice.shape[0] * size_of(slice.pixels->dtype());
  const std::size_t pitch = slice.pixels->shape()[1] * pixel;
  const std::size_t row = out.size() / slice.shape[2];
  for (std::int64_t y = 0; y < slice.shape[2]; ++y) {
    const std::size_t start = ((slice.corner[1] + y) * pitch) + (slice.corner[0] * pixel);
    convert(slice, frame.view.subspan(start, slice.shape[1] * pixel), dtype,
            out.subspan(y * row, row));
  }
}

Bytes decode_slices(const Slices& slices, DType dtype, const ReadRequest& request) {
  Bytes voxels =
      Bytes::allocate(Tensor::bytes_for(slices.front().shape.with(0, std::ssize(slices)), dtype));
  const std::size_t size = voxels.view.size() / slices.size();
  // The tiles of a mosaic follow one another, and share a task.
  const auto share_frame = [&](std::size_t a, std::size_t b) {
    return b < slices.size() && slices[a].pixels == slices[b].pixels &&
           slices[a].frame == slices[b].frame;
  };
  request.parallel_for(std::ssize(slices), [&](std::size_t first) {
    if (first > 0 && share_frame(first - 1, first)) return;
    const Slice& slice = slices[first];
    const Bytes frame = within([&] { return slices.size() == 1 ? "" : slice.name(); },
                               [&] { return slice.pixels->decode(slice.frame); });
    for (std::size_t k = first; share_frame(first, k); ++k)
      fill(slices[k], frame, dtype, voxels.view.subspan(k * size, size));
  });
  return voxels;
}

/// Interpolates linearly between the slices of each volume.
template <class T>
Bytes blend(const Bytes& voxels, const std::vector<Slices>& volumes,
            const std::vector<double>& sources, const ReadRequest& request) {
  const std::size_t size = volumes.front().front().shape.product();
  Bytes blended = Bytes::allocate(volumes.size() * sources.size() * size * sizeof(T));
  request.parallel_for(std::ssize(volumes) * std::ssize(sources), [&](std::size_t k) {
    double below = 0;
    const auto weight = static_cast<T>(std::modf(sources[k % sources.size()], &below));
    const std::size_t slice =
        (k / sources.size() * volumes.front().size()) + static_cast<std::size_t>(below);
    const T* from = reinterpret_cast<const T*>(voxels.view.data()) + (slice * size);
    T* to = reinterpret_cast<T*>(blended.view.data()) + (k * size);
    for (std::size_t i = 0; i < size; ++i)
      to[i] = weight == 0 ? from[i] : from[i] + (weight * (from[i + size] - from[i]));
  });
  return blended;
}

}  // namespace

Tensor decode_volumes(const std::vector<Slices>& volumes, const Stack& stack,
                      const ReadRequest& request) {
  Slices all;
  for (const Slices& volume : volumes) all.insert(all.end(), volume.begin(), volume.end());
  const bool blends = !stack.sources.empty();
  DType dtype = dtype_for(all);
  if (blends) dtype = size_of(dtype) <= 2 ? DType::kFloat32 : DType::kFloat64;
  Bytes voxels = decode_slices(all, dtype, request);
  if (blends)
    voxels = (dtype == DType::kFloat32 ? blend<float> : blend<double>)(voxels, volumes,
                                                                       stack.sources, request);
  const Dims& frame = all.front().shape;
  Dims shape{frame[1], frame[2], blends ? std::ssize(stack.sources) : std::ssize(volumes.front())};
  if (volumes.size() > 1) shape.push_back(std::ssize(volumes));
  return as_voxels(voxels, dtype, shape, frame[0]);
}

}  // namespace voxaug::detail::itk_io::dicom
