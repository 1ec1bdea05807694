// An input is the ending of a file's name, a line break, and the file's contents.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "fuzzer.h"
#include "voxaug/formats/formats.h"
#include "voxaug/plan/plan.h"
#include "voxaug/plan/queue.h"

void try_input(std::string_view input) {
  constexpr std::array kEndings{".nii", ".nii.gz", ".nrrd", ".mha", ".dcm", ".png", ".tif"};
  const std::string_view ending = input.substr(0, input.find('\n'));
  if (ending == input || std::ranges::find(kEndings, ending) == kEndings.end()) return;
  const auto path =
      std::filesystem::temp_directory_path() / voxaug::detail::concat(getpid(), ending);
  std::ofstream(path, std::ios::binary) << input.substr(ending.size() + 1);

  const voxaug::StoredImage image = voxaug::detail::read_image_file(path, {});
  expect(image.voxels.size() > 0, "an image has voxels");
  // A copy reads every voxel.
  voxaug::Context context;
  voxaug::Queue queue(context);
  voxaug::Plan copy(image.voxels);
  copy.detach();
  copy.resolve(queue);
}
