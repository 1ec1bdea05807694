#pragma once

#include <functional>

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// Applies your function to each image. The function receives computed voxels. On a GPU, it must
/// order its work with the context's stream.
class Lambda : public KeyedTransform {
 public:
  using Function = std::function<Image(Image)>;

  struct Options {
    Keys keys;
    Function func;
    /// The inverse of `func`. If it is empty, inverting leaves the image unchanged.
    Function inv_func;
    bool allow_missing_keys = false;
  };

  explicit Lambda(Options options) : Lambda("Lambda", std::move(options)) {}

  void undo(Sample& sample, Undoing& undoing) const override;
  void invert(Image& image, const Record& record, Run& run) const override;

 protected:
  Lambda(std::string_view kind, Options options);
  std::shared_ptr<Transform> copy() const override { return std::make_shared<Lambda>(*this); }
  void apply(Sample& sample, Run& run) const override;

 private:
  Options options_;
};

/// Like `Lambda`, but applied with probability `prob`, either to all keys or to none.
class RandLambda final : public Lambda {
 public:
  struct Options {
    Keys keys;
    Function func;
    Function inv_func;
    double prob = 1;
    bool allow_missing_keys = false;
  };

  explicit RandLambda(const Options& options);

 private:
  std::shared_ptr<Transform> copy() const override { return std::make_shared<RandLambda>(*this); }
  void apply(Sample& sample, Run& run) const override;
};

}  // namespace voxaug
