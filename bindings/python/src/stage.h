#pragma once

#include <string>
#include <vector>

#include "array_bridge.h"
#include "voxaug/pipeline/compose.h"

namespace voxaug::python {

/// None without MONAI. With it, whether its metadata tracking is on.
using Tracking = std::optional<bool>;

RunOptions options_for(Tracking tracking, bool explain = false);

/// Consecutive native steps, for which a Python sample is imported into C++ once. Only the keys
/// that the steps name are imported. The sample's other values are put back beside the results.
class Stage {
 public:
  /// `keys` gives the Python key for each name that does not stand for a string.
  Stage(Compose::Steps steps, const py::dict& keys);

  /// Runs the steps on `sources`, and returns all the resulting samples.
  py::list apply(const py::list& sources, Tracking tracking) const;

  /// The keys that are imported.
  py::list keys() const;
  /// The keys of the first sample in `sources` that are not imported.
  std::vector<std::string> unseen_keys(py::handle sources) const;

  Samples import_samples(const py::list& sources, ArrayBridge& bridge) const;
  /// `samples` are all the results of `sources`.
  py::list export_samples(const Samples& samples, const py::list& sources,
                          const ArrayBridge& bridge) const;
  /// `sources` has the source of each sample of the batch.
  py::object export_batch(Batch batch, const std::vector<py::handle>& sources, bool as_tensor,
                          const ArrayBridge& bridge) const;

 private:
  struct Input {
    std::string name;
    py::object key;
  };

  py::object key_of(const std::string& name) const;
  /// The source without the keys that the steps removed.
  py::dict remaining(const Sample& sample, py::handle source) const;
  py::object export_sample(const Sample& sample, py::handle source, bool is_one_of_many,
                           const ArrayBridge& bridge) const;
  /// Puts a list into `result` for each listed key, and takes that key out of `carried`.
  void export_listed(const Batch& batch, const std::vector<py::handle>& sources,
                     const py::dict& carried, const py::dict& result,
                     const ArrayBridge& bridge) const;

  Compose steps_;
  std::vector<Input> inputs_;
};

/// Joins the arrays, of any kind, that one key has in the samples of a batch.
py::object stack(const py::list& arrays, bool as_tensor);

}  // namespace voxaug::python
