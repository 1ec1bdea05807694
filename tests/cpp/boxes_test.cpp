#include <unistd.h>

#include <filesystem>
#include <numbers>

#include "backend_test.h"
#include "voxaug/config.h"
#include "voxaug/detection/attach.h"
#include "voxaug/detection/box_affine.h"
#include "voxaug/detection/box_crop.h"
#include "voxaug/detection/box_masks.h"
#include "voxaug/detection/region_union.h"
#include "voxaug/io/image_file.h"
#include "voxaug/pipeline/compose.h"
#include "voxaug/spatial/box_moves.h"
#include "voxaug/spatial/elastic.h"
#include "voxaug/spatial/rotate.h"
#include "voxaug/spatial/transpose.h"

namespace voxaug {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

auto near(const std::vector<float>& expected) { return Pointwise(FloatNear(1e-4F), expected); }

class Boxes : public BackendTest {
 protected:
  Tensor boxes(const std::vector<float>& corners, std::int64_t width = 4) {
    return tensor_of(corners, {std::ssize(corners) / width, width});
  }

  template <class T = float>
  std::vector<T> under(const Sample& sample, std::string_view key) {
    return values<T>(sample.image(key).tensor());
  }
};

TEST_P(Boxes, TheyFollowAnImageWithoutBeingNamed) {
  const Compose chain = Compose::of(AttachBoxes({.keys = "box"}), AttachPoints({.keys = "point"}),
                                    Flip({.keys = "image", .spatial_axis = 0}),
                                    Transpose({.keys = "image", .indices = Dims{0, 2, 1}}));
  const Sample result = chain({{"image", counting<float>({1, 10, 7})},
                               {"box", boxes({1, 2, 4, 5})},
                               {"point", tensor_of<int>({1, 2}, {1, 2})}})
                            .front();
  EXPECT_THAT(under(result, "box"), ElementsAre(2, 6, 5, 9));
  EXPECT_THAT(under(result, "point"), ElementsAre(2, 8));
  EXPECT_EQ(under(result, "image")[(2 * 10) + 8], (1 * 7) + 2);
  EXPECT_EQ(result.image("box").tensor().device(), device());
}

TEST_P(Boxes, ATurnWidensABoxMoreThanAnEllipsoid) {
  const Compose chain =
      Compose::of(AttachBoxes({.keys = "box"}), AttachBoxes({.keys = "ball", .ellipsoid = true}),
                  Rotate({.keys = "image", .angle = std::numbers::pi / 4}));
  const Tensor square = boxes({3, 3, 5, 5});
  const Sample result =
      chain({{"image", counting<float>({1, 8, 8})}, {"box", square}, {"ball", square}}).front();
  EXPECT_THAT(under(result, "box"), near({2.5858F, 2.5858F, 5.4142F, 5.4142F}));
  EXPECT_THAT(under(result, "ball"), near({3, 3, 5, 5}));
}

TEST_P(Boxes, AnAffineMovesAllCorners) {
  const double root = std::sqrt(0.5);
  const Affine turn{{root, -root, 0, 0, root, root, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
  const Image turned = AffineBox({.affine = turn})(Image(boxes({0, 0, 2, 2})));
  EXPECT_THAT(values<float>(turned.tensor()), near({-1.4142F, 0, 1.4142F, 2.8284F}));
}

TEST_P(Boxes, APointKeepsItsVoxelThroughADeformation) {
  Compose chain = Compose::of(
      AttachPoints({.keys = "point"}),
      Rand3DElastic(
          {.keys = "image", .sigma_range = {4, 4}, .magnitude_range = {200, 200}, .prob = 1}));
  chain.seed(0);
  const Dims shape{24, 24, 24};
  const Sample result = chain({{"image", counting<float>(shape.with(0, 1))},
                               {"point", tensor_of<float>({12, 11, 13}, {1, 3})}})
                            .front();
  const std::vector<float> point = under(result, "point");
  EXPECT_THAT(point, testing::Not(Pointwise(FloatNear(0.5F), {12, 11, 13})));
  // Each voxel held its number, which is linear in its place, so a blend gives the old place back.
  const Tensor image = on_host(result.image("image").tensor());
  double shown = 0;
  for (int corner = 0; corner < 8; ++corner) {
    Dims voxel = unravel(corner, {2, 2, 2});
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      voxel[axis] += static_cast<int>(point[axis]);
      weight *= 1 - std::abs(point[axis] - static_cast<double>(voxel[axis]));
    }
    shown += weight * image.at<float>(voxel.with(0, 0));
  }
  EXPECT_NEAR(shown, (((12 * 24) + 11) * 24) + 13, 0.2);
}

TEST_P(Boxes, ABatchKeepsTheRowsOfEachPatchApart) {
  RandCropBoxByPosNegLabel crop({.image_keys = "image",
                                 .box_keys = "box",
                                 .label_keys = "label",
                                 .spatial_size = 8,
                                 .neg = 0,
                                 .num_samples = 50});
  crop.seed(0);
  const Batch batch = crop.batch({{{"image", counting<float>({1, 32, 32})},
                                   {"box", boxes({1, 1, 8, 8, 20, 20, 22, 22})},
                                   {"label", tensor_of<int>({7, 2}, {2})}}});
  EXPECT_EQ(batch["image"].shape(), (Dims{50, 1, 8, 8}));
  EXPECT_EQ(batch.tensors.size(), 1);
  for (const Sample& patch : batch.samples) {
    const std::vector<float> box = under(patch, "box");
    ASSERT_EQ(box.size(), 4);
    EXPECT_EQ(box[2] - box[0], box[3] - box[1]);
    EXPECT_THAT(under<int>(patch, "label"), ElementsAre(box[2] - box[0]));
  }
}

TEST_P(Boxes, MasksGiveTheirBoxesBack) {
  const Compose chain =
      Compose::of(BoxToMask({.box_keys = "box",
                             .box_mask_keys = "mask",
                             .label_keys = "label",
                             .box_ref_image_keys = "image"}),
                  Flip({.keys = "mask", .spatial_axis = 0}),
                  MaskToBox({.box_keys = "box", .box_mask_keys = "mask", .label_keys = "label"}));
  const Sample result = chain({{"image", counting<float>({1, 10, 7})},
                               {"box", boxes({1, 2, 4, 5, 3, 3, 3, 3, 0, 0, 10, 1})},
                               {"label", tensor_of<int>({0, 1, 2}, {3})}})
                            .front();
  EXPECT_THAT(under(result, "box"), ElementsAre(6, 2, 9, 5, 0, 0, 10, 1));
  EXPECT_THAT(under<std::int64_t>(result, "label"), ElementsAre(0, 2));
}

TEST_P(Boxes, AnInverseTakesThemBack) {
  const Compose chain = Compose::of(RandRotateBox90({.image_keys = "image",
                                                     .box_keys = "named",
                                                     .box_ref_image_keys = "image",
                                                     .prob = 1,
                                                     .max_k = 1}),
                                    Rotate({.keys = "image", .angle = 0.5}));
  Sample sample{{"image", counting<float>({1, 10, 7})},
                {"named", boxes({1, 2, 4, 5})},
                {"attached", boxes({1, 2, 4, 5})}};
  sample.image("image").meta.traced = sample.image("named").meta.traced = true;
  const Sample turned = chain(AttachBoxes({.keys = "attached"})(sample).front()).front();
  EXPECT_THAT(under(turned, "named"), ElementsAre(2, 1, 5, 4));
  const Sample back = chain.inverse(turned);
  EXPECT_THAT(under(back, "named"), ElementsAre(1, 2, 4, 5));
  EXPECT_THAT(under(back, "attached"), near({1, 2, 4, 5}));
}

TEST_P(Boxes, TheLuna16FilesRun) {
  const std::filesystem::path data = "data";
  const std::string file = detail::concat(testing::TempDir(), "luna16_", getpid(), ".nii");
  const Tensor scan = Tensor::empty({192, 192, 80}, DType::kUInt8);
  std::ranges::fill(std::span(scan.data<std::uint8_t>(), scan.size()), 0);
  save(file, Image(scan));
  const auto training = from_config(data / "luna16_train.json");
  training->seed(0);
  const std::vector<float> in_lps{-90, -100, 40, 8, 8, 8};
  Batch batch = training->batch(
      {{{"image", Value(file)}, {"box", boxes(in_lps, 6)}, {"label", counting<int>({1})}}});
  std::filesystem::remove(file);
  EXPECT_EQ(batch["image"].shape(), (Dims{4, 1, 192, 192, 80}));
  for (const Sample& patch : batch.samples) EXPECT_EQ(under(patch, "box").size(), 6);

  const Sample found = (*from_config(data / "luna16_postprocess.json"))(
                           {{"image", scan.unsqueeze(0)},
                            {"box", boxes({87, 96, 36, 95, 104, 44, 86, 96, 36, 94, 104, 44}, 6)},
                            {"label", tensor_of<int>({0, 0}, {2})},
                            {"label_scores", tensor_of<float>({0.5F, 0.9F}, {2})}})
                           .front();
  EXPECT_EQ(under(found, "box"), in_lps);
}

VOXAUG_ON_BOTH_BACKENDS(Boxes);

TEST(RegionUnion, ItListsTheVoxelsThatAMaskWould) {
  Random random;
  random.seed(0);
  const Dims shape{9, 7, 11};
  std::vector<detail::Region> regions;
  for (int count = 0; count < 6; ++count) {
    const detail::RegionUnion covered(regions, shape);
    const BitMask mask = covered.mask();
    std::array<std::int64_t, 2> seen{};
    for (std::int64_t voxel = 0; voxel < shape.product(); ++voxel) {
      const Dims place = unravel(voxel, shape);
      const bool inside = std::ranges::any_of(regions, [&](const detail::Region& region) {
        return std::ranges::equal(region.start, place, std::less_equal{}) &&
               std::ranges::equal(place, region.end, std::less{});
      });
      ASSERT_EQ(mask[voxel], inside);
      ASSERT_EQ(covered.select(inside, seen.at(inside ? 1 : 0)++), place);
    }
    EXPECT_THAT(seen, ElementsAre(covered.count(false), covered.count(true)));
    regions.push_back(detail::place_anywhere({4, 3, 5}, shape, random));
  }
}

}  // namespace
}  // namespace voxaug
