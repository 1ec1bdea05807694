// An input is ".nii" or ".npy", and then the contents of a file that is read by region.

#include <unistd.h>

#include <fstream>

#include "fuzzer.h"
#include "voxaug/io/image_file.h"

void try_input(std::string_view input) {
  using namespace voxaug;
  const std::string_view ending = input.substr(0, 4);
  if (ending != ".nii" && ending != ".npy") return;
  const auto path = std::filesystem::temp_directory_path() / detail::concat(getpid(), ending);
  std::ofstream(path, std::ios::binary) << input.substr(ending.size());

  Context context;
  Run run(context);
  Plan voxels = detail::plan_open(path, run).plan;
  expect(voxels.read(run).size() <= std::ssize(input), "the voxels come from the file");
}
