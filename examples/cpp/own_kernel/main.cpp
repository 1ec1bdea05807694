// Runs an operation of the program's own in a chain with the library's steps, on either backend.
//
// Usage: own_kernel [DEVICE]

#include <voxaug/voxaug.h>

#include <iostream>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "projection.h"

namespace {

/// Projects each image along its last axis, which keeps a length of 1.
class Project final : public voxaug::KeyedTransform {
 public:
  struct Options {
    voxaug::Keys keys;
    bool allow_missing_keys = false;
  };

  explicit Project(const Options& options) : KeyedTransform("Project", options) {}

 private:
  void apply(voxaug::Sample& sample, voxaug::Run& run) const override {
    for_each_image(sample, run, [&](voxaug::Image& image, int) {
      if (image.spatial_shape().product() == 0) throw std::invalid_argument("an image is empty");
      image.plan.cast(run, voxaug::DType::kFloat32);
      const auto [source, ready] = image.plan.make_contiguous(run);
      voxaug::Dims shape = source.shape();
      const std::int64_t length = std::exchange(shape[shape.size() - 1], 1);
      const voxaug::Tensor target = run.intermediate(source.device(), shape, source.dtype());
      const ProjectionJob job{.source = source.data<float>(),
                              .target = target.data<float>(),
                              .rows = target.size(),
                              .length = length};
      const int done =
          run.push(ready, source.device(), job, {.reads = {source}, .writes = {target}});
      image.plan = voxaug::Plan(target, done);
    });
  }
};

void run(voxaug::Device device) {
  // Eight images of one channel and 2 x 3 voxels.
  std::vector<std::int16_t> memory(48);
  std::iota(memory.begin(), memory.end(), 0);
  voxaug::Context context;
  const voxaug::Tensor images =
      context.transfer(voxaug::Tensor::wrap(memory.data(), {8, 1, 2, 3}), device);
  voxaug::Samples samples;
  for (int i = 0; i < 8; ++i) samples.push_back({{"image", voxaug::Image(images.select(0, i))}});

  const auto chain =
      voxaug::Compose::of(voxaug::Flip({.keys = "image"}), Project({.keys = "image"}));
  const voxaug::Batch batch = chain.batch(std::move(samples), context);

  const voxaug::Tensor result =
      context.transfer(batch.tensors.front().second, voxaug::Device::cpu());
  for (const float value : std::span(result.data<float>(), result.size()))
    std::cout << value << ' ';
  std::cout << "\nlaunches: " << context.counters().launches << '\n';
}

}  // namespace

int main(int count, char** arguments) try {
  run(voxaug::Device::parse(count > 1 ? arguments[1] : "cpu"));
} catch (const std::exception& error) {
  std::cerr << "own_kernel: " << error.what() << '\n';
  return 1;
}
