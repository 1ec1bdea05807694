#include <unistd.h>

#include <fstream>
#include <thread>

#include "backend_test.h"
#include "voxaug/loader/budget.h"
#include "voxaug/loader/order.h"
#include "voxaug/loader/pinned.h"
#include "voxaug/voxaug.h"

namespace voxaug {
namespace {

using testing::ElementsAre;

class Loading : public BackendTest {
 protected:
  Loading() { create_directories(folder_); }
  ~Loading() override { remove_all(folder_); }

  const std::filesystem::path& folder() const { return folder_; }

  Samples cases(int count = 5) const {
    Samples samples;
    for (int number = 0; number < count; ++number) {
      const Tensor voxels = Tensor::empty({40, 30, 20}, DType::kFloat32);
      Random random(number);
      std::generate_n(voxels.data<float>(), voxels.size(), [&] { return random.real() - 0.9; });
      const std::string path = folder_ / detail::concat(number, ".nii");
      if (!std::filesystem::exists(path))
        save(path, {voxels, {{-1, 0, 0, 0, 0, 2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}}});
      samples.push_back({{"image", Value(path)}, {"label", Value(path)}});
    }
    return samples;
  }

  static Compose preparation() {
    return Compose::of(LoadImage({.keys = {"image", "label"}, .ensure_channel_first = true}),
                       Orientation({.keys = {"image", "label"}, .axcodes = "RAS"}),
                       ThresholdIntensity({.keys = "label", .threshold = 0}));
  }
  static Compose augmentation() {
    return Compose::of(
        RandCropByPosNegLabel({.keys = {"image", "label"}, .spatial_size = 8, .num_samples = 2}),
        RandFlip({.keys = {"image", "label"}, .prob = 0.5}));
  }

  Loader loader(Loader::Options options) const {
    options.batch_size = 2;
    options.device = device();
    return {cases(), Compose::of(preparation(), augmentation()), std::move(options)};
  }

  /// The voxels and the affine of each patch.
  std::vector<float> contents(const Batch& batch) {
    std::vector<float> all = values<float>(batch["image"]);
    for (const Sample& sample : batch.samples)
      std::ranges::copy(sample.image("image").meta.affine.values, std::back_inserter(all));
    return all;
  }

  std::vector<std::vector<float>> contents(Loader::Epoch epoch) {
    std::vector<std::vector<float>> all;
    for (const Batch& batch : epoch) all.push_back(contents(batch));
    return all;
  }

 private:
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / detail::concat("voxaug-loader-", getpid());
};
VOXAUG_ON_BOTH_BACKENDS(Loading);

TEST_P(Loading, ACaseGivesWhatTheChainGivesWithItsSeed) {
  Compose rest = augmentation();
  rest.seed(detail::seed_of({9}, {3, 1}));
  const Batch expected = rest.batch(preparation()(cases()[1]));
  const Batch batch = loader({.seed = 9}).replay(1, 3);
  EXPECT_EQ(contents(batch), contents(expected));
  EXPECT_EQ(batch["image"].device(), device());
  EXPECT_EQ(*std::get<Value>(batch.samples[1].at("case_index")).get_if<std::int64_t>(), 1);
}

TEST_P(Loading, NeitherTierNorThreadsChangeABatch) {
  const auto expected = contents(loader({.num_workers = 0, .prefetch = 0}).epoch(1));
  ASSERT_EQ(expected.size(), 3);
  const std::filesystem::path cache = folder() / "cache";
  for (const Loader::Options& options :
       std::vector<Loader::Options>{{.num_workers = 3},
                                    {.gpu_budget = 0},
                                    {.gpu_budget = 0, .host_budget = 0},
                                    {.gpu_budget = 0,
                                     .host_budget = 5e5,
                                     .cache_dir = cache,
                                     .fill = Loader::Options::Fill::kDuring},
                                    {.gpu_budget = 0, .host_budget = 0, .cache_dir = cache},
                                    {.cache_dir = cache}}) {
    const Loader batches = loader(options);
    EXPECT_EQ(contents(batches.epoch(1)), expected);
    EXPECT_THAT(contents(batches.epoch(1, 2)), ElementsAre(expected[2]));
    EXPECT_EQ(batches.cached_bytes().disk > 0, options.host_budget.has_value());
  }
}

TEST_P(Loading, AVolumeThatTheStepsMadeIsPinnedForAGpu) {
  const Tensor voxels = on_host(counting<float>({2, 90, 83, 101}));
  const Samples data{{{"image", Image(voxels)}, {"given", Image(voxels)}}};
  const Compose chain = Compose::of(
      ShiftIntensity({.keys = "image", .offset = 1}),
      RandSpatialCropSamples({.keys = {"image", "given"}, .roi_size = 65, .num_samples = 3}));
  const auto batch = [&](double host_budget, std::size_t pinned) {
    const Loader batches(data, chain,
                         {.device = device(), .gpu_budget = 0, .host_budget = host_budget});
    EXPECT_EQ(detail::PinnedVolumes::bytes_in_process(), pinned);
    return batches.replay(0, 0);  // The loader ends while its copies are under way.
  };
  const Batch from_host = batch(1e9, device().is_host() ? 0 : voxels.bytes());
  EXPECT_EQ(contents(from_host), contents(batch(0, 0)));
}

TEST_P(Loading, VolumesPastThePinnedBudgetStayAsTheyAre) {
  if (device().is_host()) GTEST_SKIP() << "only a GPU pins";
  const Tensor voxels = on_host(counting<float>({1, 90, 83, 101}));
  const auto pool = [&] {
    return std::make_shared<detail::PinnedVolumes>(0, 1.5 * static_cast<double>(voxels.bytes()));
  };
  const Plan first = pool()->add(voxels);
  EXPECT_TRUE(first.is_unread());
  EXPECT_EQ(pool()->add(voxels).tensor().data(), voxels.data());
}

TEST_P(Loading, ACaseFromAnotherRunsEntryCanBeInverted) {
  for (int run = 0; run < 2; ++run) {
    const Compose chain = preparation();
    const Loader batches(cases(1), chain,
                         {.device = device(), .host_budget = 0, .cache_dir = folder()});
    const Image back = chain.inverse(batches.replay(0, 0).samples[0]).image("image");
    EXPECT_EQ(values<float>(back.tensor()), values<float>(load(folder() / "0.nii").tensor()));
    EXPECT_EQ(back.meta.affine(0, 0), -1);
  }
}

TEST_P(Loading, BoxesFollowTheirImageFromDisk) {
  const Sample sample{{"image", counting<float>({1, 9, 9})},
                      {"box", tensor_of<float>({1, 2, 4, 5}, {1, 4})}};
  const Compose chain = Compose::of(AttachBoxes({.keys = "box", .image_key = "image"}),
                                    RandFlip({.keys = "image", .prob = 1, .spatial_axis = 0}));
  const Loader batches({sample}, chain, {.device = device(), .gpu_budget = 0, .host_budget = 0});
  EXPECT_THAT(values<float>(batches.replay(0, 0).samples[0].image("box").tensor()),
              ElementsAre(5, 2, 8, 5));
}

TEST_P(Loading, TwoLoadersShareAFolderAndMendItsDamage) {
  const auto expected = contents(loader({}).epoch(0));
  const Loader::Options options{.gpu_budget = 0, .host_budget = 0, .cache_dir = folder() / "cache"};
  {
    const std::jthread other([&] { loader(options); });
    loader(options);
  }
  for (const auto& entry : std::filesystem::directory_iterator(options.cache_dir)) {
    std::fstream file(entry.path(), std::ios::in | std::ios::out | std::ios::binary);
    file.seekp(20'000) << std::string(entry.file_size() - 20'000, 'x');
  }
  EXPECT_EQ(contents(loader(options).epoch(0)), expected);
}

TEST_P(Loading, ASamplersIndicesAndAFileThatIsReadByRegion) {
  Image opened = open_volume(*std::get<Value>(cases(1)[0].at("image")).get_if<std::string>());
  const Compose chain = Compose::of(EnsureChannelFirst({.keys = "image"}),
                                    RandSpatialCrop({.keys = "image", .roi_size = 4}));
  const Loader lazy({{{"image", opened}}}, chain, {.batch_size = 2, .device = device()});
  const Loader whole({{{"image", load(opened.meta.filename)}}},
                     Compose::of(EnsureChannelFirst({.keys = "image", .channel_dim = ChannelDim()}),
                                 RandSpatialCrop({.keys = "image", .roi_size = 4})),
                     {.batch_size = 2});
  const std::vector<std::int64_t> indices{0, 0, 0};
  EXPECT_EQ(contents(lazy.epoch(0, indices)), contents(whole.epoch(0, indices)));
  EXPECT_LT(lazy.cached_bytes().host + lazy.cached_bytes().gpu, 40 * 30 * 20 * 2);
}

TEST_P(Loading, OneRelativePathInTwoFoldersOfTheRootIsTwoCases) {
  const std::filesystem::path home = std::filesystem::current_path();
  std::vector<std::vector<float>> seen;
  for (const Sample& sample : cases(2)) {
    const std::filesystem::path file = *std::get<Value>(sample.at("image")).get_if<std::string>();
    create_directory(folder() / file.stem());
    copy_file(file, folder() / file.stem() / "a.nii");
    current_path(folder() / file.stem());
    const Loader batches({{{"image", Value("a.nii")}}}, Compose::of(LoadImage({.keys = "image"})),
                         {.device = device(), .cache_dir = folder(), .data_root = folder()});
    seen.push_back(contents(batches.replay(0, 0)));
  }
  current_path(home);
  EXPECT_NE(seen[0], seen[1]);
}

TEST_P(Loading, AnErrorNamesItsCase) {
  Samples data = cases(2);
  data[1].set("image", Value("absent.nii"));
  const Compose chain = Compose::of(preparation(), augmentation());
  EXPECT_THAT([&] { Loader(data, chain); }, fails_with("case 1 ("));
  EXPECT_EQ(Loader(data, chain, {.device = device(), .skip_errors = true}).size(), 1);
  const Loader small(
      cases(1),
      Compose::of(preparation(), CenterSpatialCrop({.keys = {"image", "label"}, .roi_size = 4}),
                  augmentation()));
  EXPECT_THAT([&] { contents(small.epoch(0)); }, fails_with("0.nii): RandCropByPosNegLabeld"));
}

TEST(Budget, IsWithinTheLimitOfTheJobsCgroup) {
  const auto root =
      std::filesystem::temp_directory_path() / detail::concat("voxaug-root-", getpid());
  const auto write = [&](const std::string& name, const std::string& text) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  };
  write("sys/fs/cgroup/memory.max", "max");
  write("sys/fs/cgroup/slurm/job_7/memory.max", "3000000");
  write("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max");
  write("sys/fs/cgroup/slurm/job_8/memory.max", "1000");
  write("sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes", "2000000");
  write("proc/self/cgroup", "0::/slurm/job_7/step_0");
  EXPECT_EQ(detail::memory_limit(root), 3e6);
  write("proc/self/cgroup", "5:cpu:/other\n4:memory:/slurm/job_7/step_0\n0::/");
  EXPECT_EQ(detail::memory_limit(root), 2e6);
  remove_all(root);
  EXPECT_EQ(detail::host_budget_of({.world_size = 2}), detail::memory_limit() / 4);
}

}  // namespace
}  // namespace voxaug
