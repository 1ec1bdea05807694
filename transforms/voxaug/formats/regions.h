// Files that are read by region. None stays open, so a program may hold any number of them.

#pragma once

#include <filesystem>

#include "voxaug/formats/file.h"
#include "voxaug/formats/stored_image.h"
#include "voxaug/plan/plan.h"
#include "voxaug/plan/queued_source.h"

namespace voxaug::detail {

struct OpenedImage {
  /// The voxels in their stored type, which are read on demand.
  Plan voxels;
  /// Everything else about the image. `facts.voxels` is not set.
  StoredImage facts;
};

/// The base class of a Source that reads regions of a file. Its errors name the file.
class FileSource : public ParallelSource {
 public:
  FileSource(const std::filesystem::path& path, const Dims& shape, DType dtype);

 protected:
  const std::filesystem::path& path() const { return path_; }

 private:
  void divide(std::span<const Read> reads, Tasks& tasks) const final;
  virtual std::int64_t count_parts(const Region& region) const = 0;
  /// Reads one `part` of `region`. `target` points to the memory for the whole region.
  virtual void read_from(const File& file, const Region& region, std::byte* target,
                         std::int64_t part) const = 0;

  std::filesystem::path path_;
  File::Status status_;
};

/// How an uncompressed array lies in its file.
struct RawLayout {
  std::size_t offset = 0;
  DType dtype = DType::kUInt8;
  bool is_swapped = false;
  Dims shape;
  /// How many of the first axes are in Fortran order.
  int reversed_axes = 0;
};

/// Refuses a file that has fewer bytes than its layout needs.
void require_held(const RawLayout& layout, std::size_t needed, std::size_t held);

Plan open_raw(const std::filesystem::path& path, const RawLayout& layout);

}  // namespace voxaug::detail
