#pragma once

#include <string>
#include <vector>

#include "voxaug/pipeline/run.h"

namespace voxaug::detail {

/// Selects the rows of the kept boxes from arrays and lists that have a row for each box.
class RowPicker {
 public:
  /// `indices` are int64, on any device.
  RowPicker(const Tensor& indices, std::int64_t boxes, Run& run)
      : copies_{indices}, boxes_(boxes), run_(&run) {}

  void pick(Item& item);

 private:
  void pick_rows(Plan& plan);
  template <class Element>
  std::vector<Item> elements_of(const std::vector<Element>& list);
  Tensor indices_on(Device device);

  /// The indices, on each device that has needed them.
  std::vector<Tensor> copies_;
  std::int64_t boxes_;
  Run* run_;
};

/// Throws if `boxes` are attached with label keys that are not in `named`. Those labels would keep
/// the rows of removed boxes.
void require_labels_named(const Image& boxes, const std::vector<std::string>& named);

}  // namespace voxaug::detail
