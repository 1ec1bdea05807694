#pragma once

#include "objects.h"
#include "voxaug/loader/feed.h"

namespace voxaug::python {

/// The cases of a `voxaug._loader.cases.Cases`. The `rest` of a case is its dictionary, with a
/// hollow `Volume` for each of its arrays. It is called without the GIL.
class PythonCases final : public detail::Cases {
 public:
  PythonCases(py::handle owner, Device device)
      : owner_(owner), size_(static_cast<std::int64_t>(py::len(owner))), device_(device) {}

  std::int64_t size() const override { return size_; }
  std::string name(std::int64_t index) override;
  std::optional<detail::Case> prepare(std::int64_t index) override;
  Description describe(const detail::Case& prepared) override;
  std::shared_ptr<const void> restore(const Description& description, std::size_t arrays) override;
  void use_context(const std::function<void(Context&)>& work) override;
  void on_thread(Job job, const std::function<void()>& work) override;
  void warn(const std::string& message) override;

  /// Calls `make(samples, indices, seeds, seats)`, which the caller keeps alive.
  static detail::Feed::Make maker(py::handle make);

 private:
  /// A borrowed reference, or the garbage collector could not free a step that refers to its
  /// loader.
  py::handle owner_;
  std::int64_t size_;
  Device device_;
};

}  // namespace voxaug::python
