#pragma once

#include <filesystem>

#include "voxaug/loader/cases.h"
#include "voxaug/pipeline/compose.h"

namespace voxaug::detail {

/// Converts everything in a sample but its voxels to the form that a cache entry stores, and back.
/// That form depends neither on the process nor on where `data_root` is.
class SampleCodec {
 public:
  /// `steps` are those whose records the images may have.
  SampleCodec(Compose::Steps steps, const std::filesystem::path& data_root);

  Cases::Description describe(const Sample& sample) const;
  Sample restore(const Cases::Description& description) const;

 private:
  Value describe(const Item& item, std::vector<VoxelIndex>& indices) const;
  Value describe(const Metadata& meta) const;
  Item restore(const Value& stored, const std::vector<VoxelIndex>& indices) const;
  Metadata restore_metadata(const Value& stored) const;

  Compose::Steps steps_;
  std::string root_;
};

}  // namespace voxaug::detail
