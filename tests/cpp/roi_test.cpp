#include "voxaug/detection/roi.h"

#include <cmath>
#include <random>

#include "backend_test.h"

namespace voxaug {
namespace {

using testing::ElementsAre;

class Roi : public BackendTest {
 protected:
  Rois indexed(const std::vector<double>& rows, int columns) {
    return Rois::indexed(tensor_of(rows, {std::ssize(rows) / columns, columns}));
  }

  Tensor noise(const Dims& shape, bool channels_last = false) {
    std::vector<double> numbers(shape.product());
    for (double& number : numbers) number = std::normal_distribution<>()(random_);
    if (!channels_last) return tensor_of(numbers, shape);
    return tensor_of(numbers, shape.without(1).with(shape.size() - 1, shape[1]))
        .permute(shape.size() == 4 ? Dims{0, 3, 1, 2} : Dims{0, 4, 1, 2, 3});
  }

  /// Boxes that may overhang the map.
  Rois scattered(const Dims& shape, int count) {
    const int rank = shape.size() - 2;
    std::uniform_real_distribution<> fraction;
    std::vector<double> rows;
    for (int box = 0; box < count; ++box) {
      rows.push_back(static_cast<double>(box % shape[0]));
      for (int axis = 0; axis < rank; ++axis)
        rows.push_back((fraction(random_) - 0.2) * shape[shape.size() - 1 - axis]);
      for (int axis = 0; axis < rank; ++axis)
        rows.push_back(rows[rows.size() - rank] +
                       (fraction(random_) * shape[shape.size() - 1 - axis]));
    }
    return indexed(rows, 1 + (2 * rank));
  }

  double dot(const Tensor& a, const Tensor& b) {
    const std::vector<double> first = values<double>(a);
    return std::inner_product(first.begin(), first.end(), values<double>(b).begin(), 0.0);
  }

  Tensor converted(const Tensor& tensor, DType dtype) {
    Queue queue(context());
    Plan plan(tensor);
    plan.cast(queue, dtype);
    return plan.resolve(queue);
  }

  /// The largest difference.
  double distance(const Tensor& narrow, const Tensor& wide) {
    const std::vector<float> first = values<float>(narrow);
    return std::inner_product(
        first.begin(), first.end(), values<double>(wide).begin(), 0.0,
        [](double a, double b) { return a < b || std::isnan(b) ? b : a; },
        [](double a, double b) { return std::abs(a - b); });
  }

 private:
  std::mt19937 random_;
};

TEST_P(Roi, AlignedBoxReadsTheCellsThatItCovers) {
  const Tensor map = counting<float>({1, 1, 4, 4});
  const Rois box = indexed({0, 1, 1, 3, 3}, 5);
  RoiAlignOptions options{.output_size = {2}, .sampling_ratio = 2, .aligned = true};
  EXPECT_THAT(values<float>(roi_align(map, box, options, context())), ElementsAre(5, 6, 9, 10));

  options.output_size = {1};
  const Tensor gradient = roi_align_backward(tensor_of<float>({1}, {1, 1, 1, 1}), box,
                                             FeatureLayout::of(map), options, context());
  EXPECT_THAT(values<float>(gradient),
              ElementsAre(0, 0, 0, 0, 0, 0.25, 0.25, 0, 0, 0.25, 0.25, 0, 0, 0, 0, 0));
}

TEST_P(Roi, PoolFollowsTheAxisOrderAndTheEnd) {
  const Tensor map = counting<float>({1, 1, 4, 4, 4});
  const Rois box = indexed({0, 0, 0, 0, 1, 2, 3}, 7);
  const auto maximum = [&](AxisOrder order, bool exclusive_end) {
    const RoiMaxima maxima = roi_pool_with_argmax(
        map, box, {.output_size = {1}, .exclusive_end = exclusive_end, .axis_order = order},
        context());
    EXPECT_EQ(values<std::int32_t>(maxima.argmax)[0], values<float>(maxima.values)[0]);
    return values<float>(maxima.values)[0];
  };
  EXPECT_EQ(maximum(AxisOrder::kTorchvision, false), (3 * 16) + (2 * 4) + 1);
  EXPECT_EQ(maximum(AxisOrder::kArray, false), 16 + (2 * 4) + 3);
  EXPECT_EQ(maximum(AxisOrder::kArray, true), 4 + 2);
}

/// Both operations are linear maps, pooling once its maxima are chosen, and backward is the
/// transpose: <forward(x), y> = <x, backward(y)>.
TEST_P(Roi, BackwardIsTheTransposeOfForward) {
  for (const Dims& shape : {Dims{2, 35, 21, 45}, Dims{2, 5, 6, 9, 19}}) {
    for (const bool channels_last : {false, true}) {
      SCOPED_TRACE(detail::concat(shape, channels_last ? ", channels last" : ""));
      const Tensor map = noise(shape, channels_last);
      const FeatureLayout layout = FeatureLayout::of(map);
      const Rois rois = scattered(shape, 40);

      const Tensor means = roi_align(map, rois, {.output_size = {3}}, context());
      const Tensor weights = noise(means.shape());
      const Tensor spread =
          roi_align_backward(weights, rois, layout, {.output_size = {3}}, context());
      EXPECT_NEAR(dot(means, weights), dot(map, spread), 1e-10);

      const RoiMaxima maxima = roi_pool_with_argmax(map, rois, {.output_size = {3}}, context());
      const Tensor routed =
          roi_pool_backward(weights, maxima.argmax, rois, layout, {.output_size = {3}}, context());
      EXPECT_NEAR(dot(maxima.values, weights), dot(map, routed), 1e-10);
      EXPECT_EQ(routed.strides(), map.strides());
    }
  }
}

/// On a GPU, float32 takes other kernels than float64, and many boxes go by tiles.
TEST_P(Roi, Float32AgreesWithFloat64) {
  for (const auto [count, width, samples] :
       {std::array{10, 70, 0}, {600, 70, 0}, {600, 70, 2}, {600, 72, 2}}) {
    const Dims shape{2, 18, 45, width};
    const Tensor narrow = converted(noise(shape), DType::kFloat32);
    const Tensor wide = converted(narrow, DType::kFloat64);
    const Rois rois = scattered(shape, count);
    const RoiAlignOptions aligning{.output_size = {4}, .sampling_ratio = samples};
    const RoiPoolOptions pooling{.output_size = {4}};
    const Tensor means = roi_align(wide, rois, aligning, context());
    EXPECT_LT(distance(roi_align(narrow, rois, aligning, context()), means), 1e-4);
    const RoiMaxima maxima = roi_pool_with_argmax(wide, rois, pooling, context());
    EXPECT_EQ(distance(roi_pool(narrow, rois, pooling, context()), maxima.values), 0);

    const auto spread = [&](const Tensor& gradient) {
      return roi_align_backward(gradient, rois, {shape}, aligning, context());
    };
    const auto route = [&](const Tensor& gradient) {
      return roi_pool_backward(gradient, maxima.argmax, rois, {shape}, pooling, context());
    };
    EXPECT_LT(distance(spread(converted(means, DType::kFloat32)), spread(means)), 1e-4);
    EXPECT_LT(distance(route(converted(means, DType::kFloat32)), route(means)), 1e-4);
  }
}

TEST_P(Roi, EveryFormOfBoxesGivesTheSameWithoutAWait) {
  const Tensor map = counting<float>({3, 1, 4, 4});
  const Tensor flat = tensor_of<float>({0, 0, 1, 1, 0, 0, 2, 0, 1, 1, 1, 2}, {3, 4});
  const std::array forms{
      indexed({0, 0, 0, 1, 1, 2, 0, 0, 2, 0, 2, 1, 1, 1, 2}, 5),
      Rois::per_image({flat.narrow(0, 0, 1), flat.narrow(0, 1, 0), flat.narrow(0, 1, 2)}),
      Rois::counted(flat, tensor_of<int>({1, 0, 2}, {3}))};
  for (const Rois& rois : forms) {
    const std::int64_t waits = context().counters().waits;
    const Tensor maxima = roi_pool(map, rois, {.output_size = {1}}, context());
    EXPECT_EQ(context().counters().waits, waits);
    EXPECT_THAT(values<float>(maxima), ElementsAre(5, 34, 41));
  }
}

TEST_P(Roi, NoBoxesGiveAGradientOfZeros) {
  const Tensor map = counting<float>({1, 2, 4, 4});
  const RoiAlignOptions options{.output_size = {2, 3}};
  const Tensor none = roi_align(map, Rois::per_image({}), options, context());
  EXPECT_EQ(none.shape(), (Dims{0, 2, 2, 3}));
  EXPECT_THAT(values<float>(roi_align_backward(none, Rois::per_image({}), FeatureLayout::of(map),
                                               options, context())),
              testing::Each(0));
}

TEST_P(Roi, CheckedBoxesAreNamedInErrors) {
  const Tensor map = counting<float>({1, 1, 4, 4});
  const auto align = [&](const std::vector<double>& box) {
    roi_align(map, indexed(box, 5), {.output_size = {1}, .check_boxes = true}, context());
  };
  EXPECT_THAT([&] { align({1, 0, 0, 1, 1}); },
              fails_with("roi_align: box 0 has the batch index 1"));
  EXPECT_THAT([&] { align({0, 0, NAN, 1, 1}); }, fails_with("got (0, nan, 1, 1)"));
}

VOXAUG_ON_BOTH_BACKENDS(Roi);

}  // namespace
}  // namespace voxaug
