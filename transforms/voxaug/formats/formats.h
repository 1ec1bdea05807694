/// @file
/// The registry of file formats, which `load`, `save`, LoadImage and SaveImage use.

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>

#include "voxaug/formats/stored_image.h"

namespace voxaug {

/// The argument of `FileFormat::read`.
struct ReadRequest {
  std::filesystem::path path;
  ReadOptions options;
  /// Runs `count` tasks on the caller's thread pool.
  void (*parallel_for)(std::int64_t count, const std::function<void(std::int64_t)>&) = nullptr;
  /// Call it before opening any file but `path`, so that a cache knows what the image depends on.
  void (*announce_read)(const std::filesystem::path&) = nullptr;
  /// Not empty if the user has listed the files of a DICOM series. `path` is the first.
  std::span<const std::filesystem::path> slices;
};

/// A file format, for `register_format`. Its functions may run on several threads at once. Their
/// errors and warnings should give only the cause, since voxaug adds the file's name.
struct FileFormat {
  std::string name;
  /// The endings of its files' names, such as ".nii.gz". Letter case does not matter.
  std::vector<std::string> suffixes;
  /// Optional. Returns whether this format can read a folder, or a file without a known suffix.
  std::function<bool(const std::filesystem::path&)> recognises;
  std::function<StoredImage(const ReadRequest&)> read;
  /// Optional. Writes host voxels indexed x, y, z[, t...], of any strides, with their RAS affine.
  /// It should leave a complete file or none.
  std::function<void(const std::filesystem::path&, const Tensor&, const Affine&)> write;
  /// The text for this format where an error lists the known formats. By default, its name and
  /// suffixes.
  std::string label;
};

/// Adds a format, or replaces the one with the same name. If two formats match a file, the one
/// registered later is used.
void register_format(FileFormat format);

namespace detail {

std::vector<FileFormat> built_in_formats();

/// Sets the source of the readers and writers that need ITK. `provide` is called only when one of
/// them is needed, each time, and from any thread. It may throw to say why they are unavailable.
void set_itk_formats(std::span<const FileFormat> (*provide)());

StoredImage read_image_file(const std::filesystem::path& path, const ReadOptions& options,
                            std::span<const std::filesystem::path> slices = {});
/// Like `read_image_file`, for a file that may hold several arrays, as .npz does.
std::vector<StoredImage> read_image_arrays(const std::filesystem::path& path, ReadOptions options);
void write_image_file(const std::filesystem::path& path, const Tensor& voxels,
                      const Affine& affine);

/// Whether a regular file starts as DICOM does, with or without the preamble.
bool is_dicom_file(const std::filesystem::path& path);

/// Lets a cache learn which files an image came from. While it exists, `report` is called with each
/// file and folder that a reader on this thread is about to open.
class ReadObserver {
 public:
  explicit ReadObserver(std::function<void(const std::filesystem::path&)> report);
  ReadObserver(const ReadObserver&) = delete;
  ReadObserver& operator=(const ReadObserver&) = delete;
  ~ReadObserver();

  /// Tells this thread's observers, if it has any.
  static void announce(const std::filesystem::path& path);
  static bool is_watching();

 private:
  std::function<void(const std::filesystem::path&)> report_;
  const ReadObserver* outer_;
};

}  // namespace detail
}  // namespace voxaug
