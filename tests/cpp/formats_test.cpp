// This program does not link the ITK library, whose formats are tested in tests/itk.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <numeric>

#include "voxaug/formats/gzip.h"
#include "voxaug/formats/pictures/pictures.h"
#include "voxaug/io/image_file.h"
#include "voxaug/io/load_image.h"
#include "voxaug/pipeline/compose.h"

namespace voxaug::detail {
namespace {

using testing::AllOf, testing::HasSubstr, testing::ThrowsMessage;

TEST(Formats, WithoutItkTheErrorSaysHowToGetIt) {
  const auto says_so = [](const std::string& format) {
    return ThrowsMessage<Error>(AllOf(HasSubstr(format + " needs ITK"),
                                      HasSubstr("libinsighttoolkit5-dev"),
                                      HasSubstr("voxaug::itk")));
  };
  EXPECT_THAT([] { load("a.NRRD"); }, says_so("a.NRRD: NRRD"));
  EXPECT_THAT([] { load(testing::TempDir()); }, says_so("DICOM"));
  EXPECT_THAT([] { save("a.mha", Image(Tensor::empty({2, 3}, DType::kUInt8))); },
              says_so("MetaImage"));
}

// Among the tests of threads, so that ThreadSanitizer sees the pool decode them.
TEST(Threads, TheFilesOfABatchAreWhatWasSaved) {
  if (!built_with_pictures()) GTEST_SKIP() << "needs libpng, libjpeg and libtiff";
  Samples samples;
  const Tensor all = Tensor::empty({3, 1, 40, 30}, DType::kUInt16);
  std::iota(all.data<std::uint16_t>(), all.data<std::uint16_t>() + all.size(), 0);
  const std::string stem = concat(testing::TempDir(), "voxaug-batch-", getpid());
  const std::array names{stem + ".png", stem + ".tif", stem + ".npy"};
  for (int k = 0; k < 3; ++k) {
    save(names[k], Image(all.select(0, k).select(0, 0)));
    samples.push_back({{"image", Value(names[k])}});
  }
  const Compose chain({std::make_shared<LoadImage>(
      LoadImage::Options{.keys = "image", .dtype = std::nullopt, .ensure_channel_first = true})});
  const Batch batch = chain.batch(samples);
  for (const std::string& name : names) std::filesystem::remove(name);
  EXPECT_EQ(batch["image"].shape(), all.shape());
  EXPECT_TRUE(std::ranges::equal(batch["image"].footprint(), all.footprint()));
}

TEST(Formats, AStreamIsInflatedAsFarAsClaimed) {
  const std::string plain(100'000, 'a');
  const Bytes packed = zlib_compress(std::as_bytes(std::span(plain)));
  const std::span<std::byte> bare = packed.view.subspan(2, packed.view.size() - 6);
  for (const std::size_t claimed : {0UL, plain.size() - 1, plain.size()}) {
    EXPECT_EQ(inflate_claimed(packed.view, Framing::kZlib, claimed).bytes.text(),
              plain.substr(0, claimed));
    EXPECT_EQ(inflate_claimed(bare, Framing::kBare, claimed).bytes.text(),
              plain.substr(0, claimed));
  }
  for (const std::size_t claimed : {0UL, plain.size(), plain.size() + 1, 1UL << 53U})
    EXPECT_EQ(inflate_claimed(packed.view, Framing::kZlib, claimed).held, plain.size());
  packed.view.back() ^= std::byte{1};
  for (const std::size_t claimed : {plain.size() / 2, plain.size()}) {
    EXPECT_THAT([&] { inflate_claimed(packed.view, Framing::kZlib, claimed); },
                ThrowsMessage<Error>(HasSubstr("damaged")));
  }
}

TEST(Formats, ALongSurplusIsNotInflated) {
  const std::string plain(1 << 22, 'a');
  const Inflated start =
      inflate_claimed(gzip(std::as_bytes(std::span(plain))).view, Framing::kGzip, 3);
  EXPECT_EQ(start.bytes.text(), "aaa");
  EXPECT_FALSE(start.is_verified);
  EXPECT_LT(start.held, plain.size() / 8);
}

}  // namespace
}  // namespace voxaug::detail
