// This program does not link the ITK library, whose formats are tested in tests/itk.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "voxaug/formats/gzip.h"
#include "voxaug/io/image_file.h"

namespace voxaug::detail {
namespace {

using testing::AllOf, testing::HasSubstr, testing::ThrowsMessage;

TEST(Formats, WithoutItkTheErrorSaysHowToGetIt) {
  const auto says_so = [](const std::string& format) {
    return ThrowsMessage<Error>(AllOf(HasSubstr(format + " needs ITK"),
                                      HasSubstr("libinsighttoolkit5-dev"),
                                      HasSubstr("voxaug::itk")));
  };
  EXPECT_THAT([] { load("a.TIFF"); }, says_so("a.TIFF: TIFF"));
  EXPECT_THAT([] { load(testing::TempDir()); }, says_so("DICOM"));
  EXPECT_THAT([] { save("a.mha", Image(Tensor::empty({2, 3}, DType::kUInt8))); },
              says_so("MetaImage"));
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
