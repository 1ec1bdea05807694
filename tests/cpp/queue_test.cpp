// The queue launches only what a value depends on, and runs operations that it has never heard of.

#include <unistd.h>

#include <filesystem>

#include "backend_test.h"
#include "random_chains.h"
#include "voxaug/backend/cpu/cpu_backend.h"
#include "voxaug/config.h"
#include "voxaug/detection/roi_transforms.h"
#include "voxaug/plan/statistics.h"
#include "voxaug/utility/lambda.h"

namespace voxaug {

/// An operation that the library does not know, and that has no CUDA version.
struct AddOneJob {  // NOLINT(misc-use-internal-linkage): a weak symbol cannot be internal.
  VOXAUG_OPERATION(AddOneJob);
  float* value = nullptr;
};

void AddOneJob::run(CpuBackend& backend, std::span<const AddOneJob> jobs) {
  backend.count_launch();
  for (const AddOneJob& job : jobs) ++*job.value;
}

namespace {

using testing::ElementsAre;

class QueueTest : public BackendTest {
 protected:
  std::int64_t launches() { return context().counters().launches; }

  /// 0, 1, 2 and so on, plus `offset`, which a queued job has yet to write.
  Plan waiting(Queue& queue, const Dims& shape, double offset) {
    Plan plan(counting<float>(shape));
    plan.apply(queue, Plan::Op::kAdd, offset);
    plan.flush(queue);
    return plan;
  }

  static std::vector<std::byte> bytes_of(Plan plan, Queue& queue) {
    if (is_floating(plan.dtype())) {  // The bits of a NaN depend on how it came about.
      plan.replace_unless(queue, /*above=*/true, -1e4, -1e4);
    }
    const Tensor host = plan.read(queue);
    return {host.footprint().begin(), host.footprint().end()};
  }

  Sample detection_sample(float offset) {
    Queue queue(context());
    Plan image = waiting(queue, {1, 6, 8}, offset);
    std::vector<float> label(48);
    for (const int voxel : {9, 10, 18, 37}) label[voxel] = 1;
    return {{"image", Image(image.resolve(queue))},
            {"other", Image(counting<float>({1, 5, 5}))},
            {"label", Image(tensor_of(label, {1, 6, 8}))},
            {"boxes", Image(tensor_of<float>({0, 0, 2, 2, 0, 0, 2, 2.1F, 2, 4, 4, 6}, {3, 4}))},
            {"scores", Image(tensor_of<float>({0.7F, 0.8F, 0.9F}, {3}))},
            {"masks", Image(counting<std::uint8_t>({3, 2, 2}))}};
  }

  struct Outcome {
    Samples samples;
    std::int64_t launches;
  };

  Outcome run_batch(Compose::Steps steps, int size, const RunOptions& options = {}) {
    std::vector<Samples> inputs(size);
    for (int i = 0; i < size; ++i) inputs[i].push_back(detection_sample(static_cast<float>(i)));
    Compose chain(std::move(steps));
    for (const auto& step : chain.steps()) step->seed(1);
    Outcome outcome{.launches = -launches()};
    voxaug::Run run(context(), options);
    for (Samples& samples : inputs) {
      chain.plan(samples, run);
      outcome.samples.insert(outcome.samples.end(), samples.begin(), samples.end());
    }
    run.finish(outcome.samples);
    outcome.launches += launches();
    return outcome;
  }

  /// Smoothing `key` before and after `step` takes as many launches for any number of samples, and
  /// the results are those of a run that flushes after every step.
  void expect_shared_launches(const std::shared_ptr<Transform>& step, const std::string& key) {
    const auto smooth =
        parse_config(R"([{"_target_": "GaussianSmoothd", "keys": ")" + key + "\"}]");
    const auto cost = [&](int size) {
      return run_batch({smooth, step, smooth}, size).launches - run_batch({step}, size).launches;
    };
    EXPECT_GT(cost(2), 0);
    EXPECT_EQ(cost(5), cost(2));

    const Samples planned = run_batch({smooth, step, smooth}, 3).samples;
    const Samples flushed =
        run_batch({smooth, step, smooth}, 3, {.flush_every_step = true}).samples;
    ASSERT_EQ(planned.size(), flushed.size());
    Queue queue(context());
    for (std::size_t i = 0; i < planned.size(); ++i) {
      for (const auto& [name, item] : planned[i]) {
        const auto* image = std::get_if<Image>(&item);
        if (image == nullptr) continue;
        EXPECT_EQ(bytes_of(image->plan, queue), bytes_of(flushed[i].image(name).plan, queue))
            << name;
      }
    }
  }

  static std::shared_ptr<Transform> step_from(const std::string& text) {
    return parse_config("[{\"_target_\": " + text + "}]");
  }
};
VOXAUG_ON_BOTH_BACKENDS(QueueTest);

TEST_P(QueueTest, AStepThatReadsValuesLeavesOtherWorkWaiting) {
  const std::string crop = R"(, "keys": ["image", "label"], "spatial_size": [2, 2], )";
  const std::filesystem::path folder =
      testing::TempDir() + "queue_test_" + std::to_string(getpid());
  for (const std::string& text : std::vector<std::string>{
           R"("RandCropByPosNegLabeld")" + crop + R"("label_key": "label", "image_key": "image")",
           R"("RandCropByLabelClassesd")" + crop + R"("label_key": "label", "num_classes": 2)",
           R"("RandCropOversampledd")" + crop + R"("label_key": "label")",
           R"("RandWeightedCropd")" + crop + R"("w_key": "image")",
           R"("CropForegroundd", "keys": "image", "source_key": "label")",
           R"("FgBgToIndicesd", "keys": "label")",
           R"("SpatialPadd", "keys": "image", "spatial_size": [9, 9], "mode": "median")",
           R"("AsDiscreted", "keys": "label", "to_onehot": 2, "dtype": "uint8")",
           R"("NMSd", "keys": "masks")", R"("SoftNMSd", "keys": "masks")",
           R"("RoIAlignd", "keys": "image", "output_size": 2, "check_boxes": true)",
           R"("ToDeviced", "keys": "image", "device": "cpu")",
           R"("SaveImaged", "keys": "label", "print_log": false, "output_dir": ")" +
               folder.string() + '"'}) {
    SCOPED_TRACE(text);
    expect_shared_launches(step_from(text), "other");
  }
  std::filesystem::remove_all(folder);
  expect_shared_launches(
      std::make_shared<Lambda>(Lambda::Options{.keys = "image", .func = std::identity{}}), "other");
}

TEST_P(QueueTest, AStepThatStaysOnTheDeviceLeavesItsOwnInputWaiting) {
  for (const auto& [text, key] : std::vector<std::pair<std::string, std::string>>{
           {R"("KeepLargestConnectedComponentd", "keys": "label", "independent": false)", "label"},
           {R"("KeepLargestConnectedComponentd", "keys": "masks")", "masks"},
           {R"("RoIAlignd", "keys": "image", "output_size": 2)", "image"},
           {R"("RoIPoold", "keys": "image", "output_size": 2)", "image"},
           {R"("BitmasksToTensord", "keys": "masks", "size": [3, 3])", "masks"},
           {R"("NMSd", "keys": "masks")", "masks"},
           {R"("Resized", "keys": "image", "spatial_size": [3, 3], "anti_aliasing": true)",
            "image"}}) {
    SCOPED_TRACE(text);
    expect_shared_launches(step_from(text), key);
  }
}

TEST_P(QueueTest, AReadAfterARandomChainLaunchesAllThatItNeeds) {
  for (std::uint32_t seed = 0; seed < chain_count(300); ++seed) {
    Generator generate(seed);
    const Tensor volume = on_device(generate.volume());
    Compose chain = generate.chain();
    const auto read = [&](bool finishes_first) {
      chain.seed(1);
      Samples samples{generate.sample(volume), generate.sample(volume)};
      voxaug::Run run(context());
      run.share_intermediates();
      chain.plan(samples, run);
      if (finishes_first) run.finish(samples);
      const auto last = bytes_of(samples.back().image("image").plan, run);
      run.finish(samples);
      return std::pair(last, bytes_of(samples.front().image("image").plan, run));
    };
    const auto partly_launched = read(false);
    ASSERT_EQ(partly_launched, read(true)) << "seed " << seed;
  }
}

TEST_P(QueueTest, AReadLaunchesEveryPartOfAFieldAndOfItsStatistics) {
  Queue queue(context());
  Plan unrelated = waiting(queue, {1, 2}, 7);
  std::array parts{waiting(queue, {1, 2}, 10), waiting(queue, {1, 2}, 20)};
  Plan scales = waiting(queue, {2, 2}, 1);
  Plan sum(counting<float>({2, 2}));
  sum.apply(queue, Plan::Op::kAdd, Plan::concatenate(queue, parts).as_term(queue));
  sum.apply(queue, Plan::Op::kMultiply,
            Statistics::of(scales, queue, {.channel_wise = true})(Statistic::kHighest));
  EXPECT_THAT(values<float>(sum.resolve(queue)), ElementsAre(20, 24, 88, 96));

  const std::int64_t before = launches();
  EXPECT_THAT(values<float>(unrelated.resolve(queue)), ElementsAre(7, 8));
  EXPECT_EQ(launches(), before + 1);
}

TEST_P(QueueTest, AJobThatOverwritesMemoryDoesNotOvertakeItsReaders) {
  Queue queue(context());
  const Tensor shared = counting<float>({1, 2});
  Plan copy(shared);
  copy.detach();
  const int copied = copy.make_contiguous(queue).ready;
  Plan nines = Plan::filled(queue, device(), {1, 2}, DType::kFloat32, 9);
  nines.flush_into(queue, shared, copied);
  EXPECT_THAT(values<float>(nines.resolve(queue)), ElementsAre(9, 9));
  EXPECT_THAT(values<float>(copy.resolve(queue)), ElementsAre(0, 1));
}

TEST_P(QueueTest, AJobKeepsItsMemoryUntilItIsLaunched) {
  Queue queue(context());
  Plan plan(counting<float>({1, 2}));
  const std::weak_ptr<void> source = plan.tensor().owner();
  plan.flip(1);
  plan.flush(queue);
  waiting(queue, {1, 2}, 1).resolve(queue);
  EXPECT_FALSE(source.expired());
  plan.resolve(queue);
  EXPECT_TRUE(source.expired());
}

TEST_P(QueueTest, AnOperationOfOnesOwnRunsOnTheBackendsThatItHas) {
  Queue queue(context());
  std::vector<Plan> plans;
  for (const double offset : {10, 20}) {
    const auto [tensor, ready] = waiting(queue, {1}, offset).make_contiguous(queue);
    plans.emplace_back(
        tensor, queue.push(ready, device(), AddOneJob{tensor.data<float>()}, {.writes = {tensor}}));
  }
  if (!device().is_host()) {
    for (int attempt = 0; attempt < 2; ++attempt)
      EXPECT_THAT([&] { plans[0].read(queue); }, fails_with("no CUDA version of AddOneJob"));
    return;
  }
  queue.execute();
  EXPECT_EQ(launches(), 2);
  EXPECT_EQ(plans[0].read(queue).at<float>({0}), 11);
  EXPECT_EQ(plans[1].read(queue).at<float>({0}), 21);
}

TEST_P(QueueTest, ARoiStepThatPoolsByItselfGetsItsInputsLaunched) {
  struct OwnPool : RoiTransform {
    explicit OwnPool(const RoIPool::Options& options) : RoiTransform("OwnPool", options) {}
    Tensor pool(const Tensor& features, const Rois& rois, double /*spatial_scale*/,
                Context& context) const override {
      return roi_pool(features, rois,
                      {.output_size = {1}, .exclusive_end = true, .axis_order = AxisOrder::kArray},
                      context);
    }
  };
  const auto own = std::make_shared<OwnPool>(RoIPool::Options{.keys = "image"});
  const Samples result = run_batch({step_from(R"("Flipd", "keys": "image")"), own}, 1).samples;
  EXPECT_THAT(values<float>(result[0].image("image_rois").tensor()), ElementsAre(47, 47, 27));
}

TEST(UndeclaredJob, IsLaunchedByAnyReadWithAllThatCameBeforeIt) {
  Context context;
  Queue queue(context);
  const auto [tensor, ready] =
      Plan::filled(queue, Device::cpu(), {1}, DType::kFloat32, 5).make_contiguous(queue);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  queue.push(ready, Device::cpu(), AddOneJob{tensor.data<float>()});
#pragma GCC diagnostic pop
  Plan(Tensor::empty({1}, DType::kUInt8)).resolve(queue);
  EXPECT_EQ(tensor.at<float>({0}), 6);
}

}  // namespace
}  // namespace voxaug
