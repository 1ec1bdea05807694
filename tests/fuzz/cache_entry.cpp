// An input is an entry of a Loader's cache. A build for fuzzing overlooks its checksums.

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "fuzzer.h"
#include "voxaug/loader/sample_codec.h"
#include "voxaug/loader/store/entry.h"

void try_input(std::string_view input) {
  using namespace voxaug;
  const auto path = std::filesystem::temp_directory_path() / detail::concat(getpid(), ".case");
  std::ofstream(path, std::ios::binary) << input;

  const detail::CacheEntry entry = detail::open_entry(std::make_shared<detail::EntryFile>(path));
  Context context;
  Queue queue(context);
  for (auto [voxels, dtype] : entry.arrays) {
    for (int axis = 0; axis < voxels.rank(); ++axis) {
      const std::int64_t start = voxels.length(axis) / 3;
      voxels.crop(axis, start, std::min<std::int64_t>(voxels.length(axis) - start, 8));
    }
    voxels.read(queue);
  }
  for (const VoxelIndex& index : entry.indices) {
    if (index.size() == 0) continue;
    for (const std::int64_t k : {std::int64_t{0}, index.size() / 2, index.size() - 1})
      expect(index[k] >= 0 && index[k] < index.grid().shape.product(), "positions lie on the grid");
    if (index.grid().shape.product() < 1 << 20)
      expect(index.in_memory().size() == index.size(), "the pages hold the whole index");
  }
  detail::SampleCodec({}, {}).restore({entry.values, entry.indices});
}
