#pragma once

#include "voxaug/loader/feed.h"
#include "voxaug/loader/sample_codec.h"
#include "voxaug/loader/split.h"

namespace voxaug::detail {

/// The cases of a loader in C++. A case's `rest` is its sample, without the plans of its images.
class SampleCases final : public Cases {
 public:
  SampleCases(Samples data, const Compose& chain, LoaderOptions options);

  std::int64_t size() const override { return std::ssize(data_); }
  std::string name(std::int64_t index) override;
  std::optional<Case> prepare(std::int64_t index) override;
  Description describe(const Case& prepared) override;
  std::shared_ptr<const void> restore(const Description& description, std::size_t arrays) override;
  void use_context(const std::function<void(Context&)>& work) override;
  void on_thread(Job /*job*/, const std::function<void()>& work) override { work(); }
  void warn(const std::string& message) override;

  Batch batch(const Visits& visits, const Feed::Prepared& prepared) const;

 private:
  Case run_prefix(std::int64_t index) const;
  /// Names a case for a message, as in "case 3 (a.nii, b.nii)".
  std::string place(std::int64_t index) const;

  Samples data_;
  Split split_;
  LoaderOptions options_;
  SampleCodec codec_;
  std::vector<std::string> listed_;
  std::string fingerprint_;
};

}  // namespace voxaug::detail
