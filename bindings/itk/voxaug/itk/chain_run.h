#pragma once

#include "voxaug/itk/views.h"
#include "voxaug/pipeline/transform.h"

namespace voxaug::detail {

/// One run of a chain inside an ITK filter. The filter's inputs replace the files of `LoadImage`
/// steps, and `SaveImage` steps write nothing until `save` is called.
class ChainRun {
 public:
  Run& run() { return run_; }

  /// Plans `chain` for `inputs`, which move to `device` first. With `progress`, the work that each
  /// step queues is done, and reported, before the next step is planned. Call it once.
  Samples plan(const std::shared_ptr<Transform>& chain, Sample inputs, Device device,
               const Progress& progress = {});

  /// Runs the `SaveImage` steps, each on the images as they were at its place in the chain.
  void save();

 private:
  std::shared_ptr<Transform> postpone_saves(const std::shared_ptr<Transform>& step);

  /// Kept alive because plans may refer to its steps.
  std::shared_ptr<Transform> chain_;
  Context context_;
  Run run_{context_};
  std::vector<std::pair<std::shared_ptr<Transform>, Samples>> saves_;
};

}  // namespace voxaug::detail
