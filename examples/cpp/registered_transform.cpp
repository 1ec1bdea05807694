// Registers a pointwise transform of the program's own, reads it from a pipeline file among the
// library's, writes the file again, and undoes the chain.
//
// Usage: registered_transform PIPELINE [DEVICE]

#include <voxaug/voxaug.h>

#include <iostream>
#include <numeric>

namespace {

class RandGain final : public voxaug::KeyedTransform {
 public:
  static constexpr std::string_view kName = "RandGain";
  static constexpr voxaug::Schema kSchema{
      .summary = "With probability `prob`, multiply by a drawn power of two.",
      .arguments = R"(
        max_stops: the exponent is a whole number from 1 up to this.)",
      .traits = voxaug::Schema::kGated | voxaug::Schema::kInvertible,
      .example = R"({"max_stops": 3})"};

  struct Options {
    voxaug::Keys keys;
    int max_stops = 1;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, max_stops, prob, allow_missing_keys)
  };

  explicit RandGain(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {
    require_argument(options_.max_stops >= 1 && options_.max_stops <= 16,
                     "max_stops must be 1 to 16, got ", options_.max_stops);
    make_random();
  }

  void invert(voxaug::Image& image, const voxaug::Record& record, voxaug::Run& run) const override {
    image.plan.apply(run, undone_, {{"gain", *record.details.at("gain").get_if<double>()}});
  }

  /// A prediction has none of its image's intensities, and so does not go through the inverse.
  Inverse inverse_kind() const override { return Inverse::kValues; }

 private:
  void apply(voxaug::Sample& sample, voxaug::Run& run) const override {
    if (!draws()->fires(options_.prob)) return;
    const double gain = 1 << draws()->own().between(1, options_.max_stops);
    run.note_draw("gain", gain);
    for_each_image(sample, run, [&](voxaug::Image& image, int) {
      image.plan.apply(run, done_, {{"gain", gain}});
      record(image, kName, image.spatial_shape(),
             [&] { return voxaug::Value::Dict{{"gain", gain}}; });
    });
  }

  Options options_;
  voxaug::Formula done_ = "x * gain";
  voxaug::Formula undone_ = "x / gain";
};

void print(const char* title, const voxaug::Sample& sample) {
  const voxaug::Image image = voxaug::ToNumpy({})(sample.image("image"));
  std::cout << title << ':';
  for (const float value : std::span(image.tensor().data<float>(), image.tensor().size()))
    std::cout << ' ' << value;
  std::cout << '\n';
}

void run(const char* pipeline, voxaug::Device device) {
  voxaug::register_transform<RandGain>();
  const auto chain = voxaug::from_config(pipeline);
  chain->seed(0);

  std::vector<float> memory(6);
  std::iota(memory.begin(), memory.end(), 1.0F);
  voxaug::Image image(voxaug::Tensor::wrap(memory.data(), {1, 2, 3}), voxaug::Affine());
  image = voxaug::ToDevice({.device = device})(image);
  image.meta.traced = true;  // It keeps a history, as an image from LoadImage does.

  const voxaug::Sample result = (*chain)({{"image", image}}).front();
  print("transformed", result);
  print("restored", chain->inverse(result));
  std::cout << voxaug::to_config(*chain);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 2) throw std::invalid_argument("usage: registered_transform PIPELINE [DEVICE]");
  run(arguments[1], voxaug::Device::parse(count > 2 ? arguments[2] : "cpu"));
} catch (const std::exception& error) {
  std::cerr << "registered_transform: " << error.what() << '\n';
  return 1;
}
