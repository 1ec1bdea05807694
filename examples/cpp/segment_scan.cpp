// A deployed model: from a DICOM folder or a file to a saved mask, with LibTorch as the engine.
//
// Usage: segment_scan PIPELINE MODEL WINDOW SCAN MASK [DEVICE]
//
// MODEL is TorchScript, and takes float32 cubes of WINDOW voxels a side.

#include <ATen/DLConvertor.h>
#include <torch/script.h>
#include <voxaug/voxaug.h>

#include <iostream>
#include <span>

namespace {

/// Neither library copies the other's memory. On a GPU, both use the default stream.
voxaug::Network torchscript(const std::string& file, const torch::Device& device) {
  torch::jit::Module module = torch::jit::load(file, device);
  module.eval();
  return [module](const voxaug::Tensor& windows) mutable {
    const torch::InferenceMode no_gradients;
    const torch::Tensor input = at::fromDLPack(voxaug::to_dlpack(windows));
    return voxaug::from_dlpack(at::toDLPack(module.forward({input}).toTensor()));
  };
}

}  // namespace

int main(int count, char** values) try {
  const std::span arguments(values, count);
  if (count < 6 || count > 7) {
    std::cerr << "Usage: segment_scan PIPELINE MODEL WINDOW SCAN MASK [DEVICE]\n";
    return 2;
  }
  const std::string device = count > 6 ? arguments[6] : "cpu";
  const voxaug::Image mask =
      voxaug::segment(voxaug::Value(arguments[4]), {torchscript(arguments[2], device)},
                      {.preprocessing = voxaug::from_config(arguments[1]),
                       .device = voxaug::Device::parse(device),
                       .windows = {.roi_size = std::stoi(arguments[3]), .batch_size = 4},
                       .mask = {.activation = voxaug::Activation::kSoftmax}});
  voxaug::save(arguments[5], voxaug::SqueezeDim({})(mask));
} catch (const std::exception& error) {
  std::cerr << "segment_scan: " << error.what() << '\n';
  return 1;
}
