#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class InstancesToBoxes final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "InstancesToBoxes";
  static constexpr Schema kSchema{
      .summary = R"(Give the least box around each instance that has a voxel, as float32 corners
        with the end excluded. After a rotation or a crop this makes boxes tight again, and drops
        those whose instance has gone. It waits for a GPU.)",
      .arguments = R"(
        keys: one map, in which each instance has a number of its own, and 0 is the background.
        box_key (key): where the boxes go. Boxes that are attached there stay attached.
        id_key (key): where the number of each box's instance goes. If the sample has it already,
          it says which instance each row is, the rows keep their order, and other
          instances get no box.
        label_keys (key): what has a row for each instance, and loses the rows of those that have
          gone. Without numbers under `id_key`, row i is that of instance i + 1.
        stacked: whether the key instead holds a mask for each row, which is above 0 on its
          instance.)",
      .traits = Schema::kDictionaryOnly,
      .example = R"({"keys": "label"})"};

  struct Options {
    Keys keys;
    std::string box_key = "boxes";
    std::string id_key = "instance_ids";
    Keys label_keys = std::vector<std::string>();
    bool stacked = false;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, box_key, id_key, label_keys, stacked, allow_missing_keys)
  };

  explicit InstancesToBoxes(Options options);

  std::vector<std::string> inputs() const override;
  std::vector<std::string> row_keys() const override;

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
