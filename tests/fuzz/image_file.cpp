// An input is the ending of a file's name, a line break, and the file's contents. The ending
// ".series" stands for a folder, whose files are parted by a mark.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <ranges>

#include "fuzzer.h"
#include "voxaug/formats/formats.h"
#include "voxaug/plan/plan.h"
#include "voxaug/plan/queue.h"

namespace {

namespace fs = std::filesystem;

fs::path write_input(std::string_view ending, std::string_view contents) {
  constexpr std::string_view kMark = "<next>";
  fs::path path = fs::temp_directory_path() / voxaug::detail::concat(getpid(), ending);
  if (ending != ".series") {
    std::ofstream(path, std::ios::binary) << contents;
    // Analyze's header and voxels may be the same bytes.
    if (ending == ".hdr")
      std::ofstream(fs::path(path).replace_extension(".img"), std::ios::binary) << contents;
    return path;
  }
  fs::remove_all(path);
  fs::create_directories(path / "inner");
  for (int k = 0; const auto file : std::views::split(contents, kMark))
    std::ofstream(path / "inner" / std::to_string(k++), std::ios::binary)
        << std::string_view(file.begin(), file.end());
  return path;
}

/// The length of the input chooses them.
voxaug::ReadOptions options_for(std::string_view ending, std::size_t size) {
  voxaug::ReadOptions options{
      .unpack_mosaic = true, .resample_gaps = true, .spacing_from_description = size % 4 < 2};
  if (size % 3 == 0) options.reader = voxaug::ImageReader::kItk;
  if (ending == ".label")
    options.segments = {.as_classes = size % 4 < 2, .grid = {.shape = {6, 5, 4}}};
  return options;
}

void touch(const voxaug::StoredImage& image) {
  expect(image.voxels.size() > 0, "an image has voxels");
  // A copy reads every voxel.
  voxaug::Context context;
  voxaug::Queue queue(context);
  voxaug::Plan copy(image.voxels);
  copy.detach();
  copy.resolve(queue);
}

}  // namespace

void try_input(std::string_view input) {
  constexpr std::array kEndings{".nii",   ".nii.gz", ".hdr", ".mgh", ".npy",
                                ".npz",   ".nrrd",   ".mha", ".dcm", ".series",
                                ".label", ".png",    ".jpg", ".bmp", ".tif"};
  const std::string_view ending = input.substr(0, input.find('\n'));
  if (ending == input || std::ranges::find(kEndings, ending) == kEndings.end()) return;
  const fs::path path = write_input(ending, input.substr(ending.size() + 1));
  std::ranges::for_each(voxaug::detail::read_image_arrays(path, options_for(ending, input.size())),
                        touch);
}
