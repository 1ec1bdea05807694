// The loop of a trainer over a Decathlon or nnU-Net folder. Each batch is saved where a network
// would take it.
//
// Usage: batches PIPELINE DATASET OUT [DEVICE [CACHE_DIR]]

#include <voxaug/voxaug.h>

#include <iostream>
#include <span>

int main(int count, char** values) try {
  const std::span arguments(values, count);
  if (count < 4 || count > 6) {
    std::cerr << "Usage: batches PIPELINE DATASET OUT [DEVICE [CACHE_DIR]]\n";
    return 2;
  }
  const std::filesystem::path out = arguments[3];
  const voxaug::Loader loader(arguments[2], *voxaug::from_config(arguments[1]),
                              {.batch_size = 2,
                               .device = voxaug::Device::parse(count > 4 ? arguments[4] : "cpu"),
                               .seed = 7,
                               .cache_dir = count > 5 ? arguments[5] : ""});

  for (int epoch = 0, step = 0; epoch < 2; ++epoch) {
    for (const voxaug::Batch& batch : loader.epoch(epoch)) {
      // Each is (patches, channels, x, y, z), on the device.
      for (const std::string key : {"image", "label"})
        voxaug::save(out / (key + std::to_string(step) + ".nii"), batch[key]);
      ++step;
    }
  }
} catch (const std::exception& error) {
  std::cerr << "batches: " << error.what() << '\n';
  return 1;
}
