#include "voxaug/formats/nifti.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <numeric>

#include "voxaug/formats/gzip.h"

namespace voxaug::detail {
namespace {

namespace fs = std::filesystem;
using enum ErrorKind;
using testing::AllOf, testing::ElementsAre, testing::HasSubstr;

// Byte offsets from the NIfTI-1 standard, so that the tests do not lean on the library's own table.
constexpr int kDim = 40, kDatatype = 70, kVoxOffset = 108, kSlope = 112, kIntercept = 116;
constexpr int kQformCode = 252, kSformCode = 254, kQuaternB = 256, kQoffsetX = 268, kSrowX = 280;
constexpr int kMagic = 344, kVoxels = 352;

constexpr Affine kSagittal{{0, 0, 5, -6, -2, 0, 0, 98, 0, 4, 0, -78, 0, 0, 0, 1}};

Tensor ramp(const Dims& shape = {3, 4, 5}) {
  Tensor tensor = Tensor::empty(shape, DType::kInt16);
  std::iota(tensor.data<std::int16_t>(), tensor.data<std::int16_t>() + tensor.size(), -7);
  return tensor;
}

template <class T = std::int16_t>
std::vector<T> elements(const Tensor& tensor) {
  std::vector<T> values(tensor.size());
  for (int k = 0; k < tensor.size(); ++k) values[k] = tensor.at<T>(unravel(k, tensor.shape()));
  return values;
}

template <class T>
std::string patched(std::string file, int offset, T value) {
  return file.replace(offset, sizeof(T), reinterpret_cast<const char*>(&value), sizeof(T));
}

std::string gzipped(const std::string& plain) {
  const Bytes packed = gzip(std::as_bytes(std::span(plain)));
  return {reinterpret_cast<const char*>(packed.view.data()), packed.view.size()};
}

auto fails_with(ErrorKind kind, const std::string& text) {
  return testing::Throws<Error>(AllOf(testing::Property(&Error::kind, kind),
                                      testing::Property(&Error::what, HasSubstr(text))));
}

class Nifti : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "voxaug-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
  }
  void TearDown() override { fs::remove_all(folder_); }

  StoredImage round_trip(const Tensor& voxels, const Affine& affine = kSagittal,
                         const std::string& name = "a.nii") const {
    write_image_file(folder_ / name, voxels, affine);
    return read_image_file(folder_ / name, {});
  }

  /// The bytes of a sound .nii file, for a test to alter.
  std::string sound(const Tensor& voxels = ramp(), const Affine& affine = kSagittal) const {
    write_image_file(folder_ / "sound.nii", voxels, affine);
    std::ifstream in(folder_ / "sound.nii", std::ios::binary);
    return {std::istreambuf_iterator<char>(in), {}};
  }

  StoredImage read(const std::string& contents, const std::string& name = "a.nii") const {
    fs::remove(folder_ / name);
    std::ofstream(folder_ / name, std::ios::binary) << contents;
    return read_image_file(folder_ / name, {});
  }

  auto reading(const std::string& contents, const std::string& name = "a.nii") const {
    return [=, this] { read(contents, name); };
  }

  auto writing(const Tensor& voxels, const Affine& affine, const char* name = "a.nii") const {
    return [=, this] { write_image_file(folder_ / name, voxels, affine); };
  }

  fs::path folder_;
};

TEST_F(Nifti, EveryLayoutKeepsVoxelsAndAffine) {
  for (const char* name : {"a.nii", "b.hdr", "c.img.gz", "D.NII.GZ", "E.IMG", "tête 1.Nii"}) {
    SCOPED_TRACE(name);
    EXPECT_TRUE(is_nifti_path(name));
    const StoredImage image = round_trip(ramp(), kSagittal, name);
    EXPECT_EQ(image.voxels.strides(), (Dims{1, 3, 12}));
    EXPECT_EQ(elements(image.voxels), elements(ramp()));
    EXPECT_EQ(image.affine, kSagittal);
    EXPECT_TRUE(image.warnings.empty());
  }
  for (const char* name : {"", ".gz", "a.nrrd", "a.nii.bz2"}) EXPECT_FALSE(is_nifti_path(name));
}

TEST_F(Nifti, WritesAnyStridesAndRank) {
  const Tensor big = ramp({67, 3, 131});
  for (const Tensor& view : {big, big.permute({2, 0, 1}).flip(0), big.narrow(2, 3, 9).flip(1),
                             ramp({9}), ramp({2, 1, 2, 3, 1, 2, 2})}) {
    EXPECT_EQ(elements(round_trip(view).voxels), elements(view));
  }
}

TEST_F(Nifti, LongAxesAreWrittenAsVersionTwo) {
  for (const auto& [shape, size] : {std::pair{Dims{32767}, 348}, std::pair{Dims{1, 32768}, 540},
                                    std::pair{Dims{27307, 1, 6}, 540}}) {
    const StoredImage image = round_trip(ramp(shape));
    EXPECT_EQ(image.voxels.shape(), shape);
    EXPECT_EQ(Value(image.header).at("sizeof_hdr").get_if<Tensor>()->at<std::int32_t>({}), size);
  }
}

TEST_F(Nifti, TypesThatNiftiLacksAreWidened) {
  std::array flags{true, false};
  std::array halves{Float16::from(1.5F), Float16::from(-2)};
  std::array brains{BFloat16::from(1.5F), BFloat16::from(-2)};
  const auto stored = [&](auto& pair) { return round_trip(Tensor::wrap(pair.data(), {2})).voxels; };
  EXPECT_THAT(elements<std::uint8_t>(stored(flags)), ElementsAre(1, 0));
  EXPECT_THAT(elements<float>(stored(halves)), ElementsAre(1.5, -2));
  EXPECT_THAT(elements<float>(stored(brains)), ElementsAre(1.5, -2));
}

TEST_F(Nifti, ValuesThatAreNotFiniteAreUnchanged) {
  std::array values{1.0F, NAN, INFINITY, -INFINITY};
  EXPECT_THAT(elements<float>(round_trip(Tensor::wrap(values.data(), {4})).voxels),
              ElementsAre(1, testing::IsNan(), INFINITY, -INFINITY));
}

TEST_F(Nifti, BigEndianVoxelsAtAnOddOffsetComeNativeAndAligned) {
  std::string file(kVoxels + 1, '\0');
  file.replace(0, 4, {0, 0, 1, 0x5C}).replace(kMagic, 3, "n+1");
  file.replace(kDim, 4, {0, 1, 0, 2}).replace(kDatatype, 2, {0, 4});
  file = patched(file, kVoxOffset, __builtin_bswap32(std::bit_cast<std::uint32_t>(353.0F)));
  const Tensor voxels = read(file + "\1\2\3\4").voxels;
  EXPECT_THAT(elements(voxels), ElementsAre(0x0102, 0x0304));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(voxels.data()) % 2, 0U);
}

TEST_F(Nifti, ColoursBecomeATrailingAxis) {
  const std::string header = patched<std::int16_t>(sound(ramp({2})), kDatatype, 128);
  const Tensor voxels = read(header.substr(0, kVoxels) + "\1\2\3\4\5\6").voxels;
  EXPECT_EQ(voxels.shape(), (Dims{2, 3}));
  EXPECT_THAT(elements<std::uint8_t>(voxels), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Nifti, SlopeOfZeroOrNanMeansUnscaled) {
  const auto scaling = [&](float slope) {
    const StoredImage image = read(patched(patched(sound(), kIntercept, 5.0F), kSlope, slope));
    return std::array{image.slope, image.intercept};
  };
  EXPECT_THAT(scaling(2), ElementsAre(2, 5));
  EXPECT_THAT(scaling(0), ElementsAre(1, 0));
  EXPECT_THAT(scaling(NAN), ElementsAre(1, 0));
}

TEST_F(Nifti, AffineIsTheSformThenTheQformThenCentred) {
  std::string file = patched(sound(), kQoffsetX, 10.0F);
  EXPECT_EQ(read(file).affine, kSagittal);
  EXPECT_THAT(read(file).warnings, ElementsAre(AllOf(HasSubstr("a.nii"), HasSubstr("disagree"))));

  file = patched<std::int16_t>(file, kSformCode, 0);
  EXPECT_EQ(read(file).affine, (Affine{{0, 0, 5, 10, -2, 0, 0, 98, 0, 4, 0, -78, 0, 0, 0, 1}}));
  EXPECT_THAT(reading(patched(file, kQuaternB, 2.0F)), fails_with(kFile, "not a rotation"));

  file = patched<std::int16_t>(file, kQformCode, 0);
  EXPECT_EQ(read(file).affine, (Affine{{-2, 0, 0, 2, 0, 4, 0, -6, 0, 0, 5, -10, 0, 0, 0, 1}}));
}

TEST_F(Nifti, ShearIsKeptAndGetsNoQform) {
  Affine sheared;
  sheared(0, 1) = 0.001F;
  const std::string file = sound(ramp(), sheared);
  EXPECT_EQ(read(file).affine, sheared);
  EXPECT_EQ(file.substr(kQformCode, 2), std::string(2, '\0'));
}

TEST_F(Nifti, GzipMayHaveManyMembersAndPadding) {
  const Tensor voxels = ramp({20, 20, 20});
  const std::string plain = sound(voxels);
  std::string file;
  for (std::size_t at = 0; at < plain.size(); at += 301) file += gzipped(plain.substr(at, 301));
  file += gzipped("") + std::string(9, '\0');
  EXPECT_EQ(elements(read(file, "a.nii.gz").voxels), elements(voxels));
}

TEST_F(Nifti, AFileCutAnywhereIsAnError) {
  for (const auto& [file, name] : {std::pair{sound(), "a.nii"}, {gzipped(sound()), "a.nii.gz"}}) {
    for (std::size_t size = 0; size < file.size(); ++size) {
      ASSERT_THAT(reading(file.substr(0, size), name), fails_with(kFile, name)) << size;
    }
  }
}

TEST_F(Nifti, NoFlippedBitInGzipChangesTheImage) {
  const std::string file = gzipped(sound());
  std::size_t refused = 0;
  for (std::size_t bit = 0; bit < file.size() * 8; ++bit) {
    std::string damaged = file;
    damaged[bit / 8] ^= static_cast<char>(1U << (bit % 8));
    try {
      // A few bits, such as those of the time stamp, have no effect on the contents.
      const StoredImage image = read(damaged, "a.nii.gz");
      ASSERT_EQ(elements(image.voxels), elements(ramp())) << bit;
      ASSERT_EQ(image.affine, kSagittal) << bit;
    } catch (const Error& error) {
      refused += error.kind() == kFile ? 1 : 0;
    }
  }
  EXPECT_GT(refused, file.size() * 7);
}

TEST_F(Nifti, AHeaderThatClaimsTooMuchIsRefusedWithoutAllocating) {
  // No allocator could grant this, so an attempt would end in kMemory.
  const std::array<std::int16_t, 8> dim{7, 32767, 32767, 32767, 32767, 32767, 32767, 32767};
  const std::string file = patched(sound(), kDim, dim);
  EXPECT_THAT(reading(file), fails_with(kFile, "cut short"));
  EXPECT_THAT(reading(gzipped(file), "a.nii.gz"), fails_with(kFile, "cut short"));
}

TEST_F(Nifti, BadHeadersAreRefusedWithTheCause) {
  const auto with = [&](int offset, auto value) {
    return reading(patched(sound(), offset, value));
  };
  EXPECT_THAT(with(0, 123), fails_with(kFile, "not a NIfTI file"));
  EXPECT_THAT(with(kMagic, 0), fails_with(kFile, "magic string"));
  EXPECT_THAT(with(kDim, std::int16_t{8}), fails_with(kFile, "8 axes"));
  EXPECT_THAT(with(kDim + 2, std::int16_t{-3}), fails_with(kFile, "(-3, 4, 5)"));
  EXPECT_THAT(with(kDatatype, std::int16_t{1536}), fails_with(kUnsupported, "float128"));
  EXPECT_THAT(with(kDatatype, std::int16_t{3}), fails_with(kFile, "unknown datatype 3"));
  EXPECT_THAT(with(kVoxOffset, 16.0F), fails_with(kFile, "vox_offset"));
  EXPECT_THAT(with(kVoxOffset, NAN), fails_with(kFile, "vox_offset"));
  EXPECT_THAT(with(kIntercept, INFINITY), fails_with(kFile, "scl_inter"));
  EXPECT_THAT(with(kSrowX, NAN), fails_with(kFile, "not finite"));
}

TEST_F(Nifti, NoOtherFileStandsInForAMissingOne) {
  round_trip(ramp(), kSagittal, "a.nii");
  round_trip(ramp(), kSagittal, "a.hdr");
  fs::remove(folder_ / "a.img");
  EXPECT_THAT([&] { read_image_file(folder_ / "a.nii.gz", {}); },
              fails_with(kMissingFile, "a.nii.gz"));
  EXPECT_THAT([&] { read_image_file(folder_ / "a.hdr", {}); }, fails_with(kMissingFile, "a.img"));
}

TEST_F(Nifti, ARefusedWriteLeavesNothing) {
  const auto with = [&](int row, int column, double value) {
    Affine affine;
    affine(row, column) = value;
    return writing(ramp(), affine);
  };
  EXPECT_THAT(with(0, 3, NAN), fails_with(kValue, "finite"));
  EXPECT_THAT(with(1, 1, 0), fails_with(kValue, "singular"));
  EXPECT_THAT(with(3, 0, 1), fails_with(kValue, "last row"));
  EXPECT_THAT(with(0, 3, 1e300), fails_with(kValue, "float32"));
  EXPECT_THAT(writing(ramp({3, 0}), {}), fails_with(kValue, "empty"));
  EXPECT_THAT(writing(ramp({}), {}), fails_with(kValue, "1 to 7 axes"));
  EXPECT_THAT(writing(ramp(), {}, "a.jpg"), fails_with(kUnsupported, "a.jpg"));
  EXPECT_THAT(writing(ramp(), {}, "absent/a.nii"), fails_with(kMissingFile, "folder"));
  EXPECT_TRUE(fs::is_empty(folder_));
}

TEST_F(Nifti, AWriteThatFailsMidwayKeepsTheOldImage) {
  round_trip(ramp(), kSagittal, "a.hdr");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{.rlim_cur = 1000, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  EXPECT_THAT(writing(ramp({40, 40}), {}, "a.hdr"), fails_with(kFile, "cannot write"));
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(elements(read_image_file(folder_ / "a.hdr", {}).voxels), elements(ramp()));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 2);
}

TEST_F(Nifti, PermissionsFollowTheUmask) {
  const mode_t usual = umask(027);
  round_trip(ramp());
  umask(usual);
  EXPECT_EQ(fs::status(folder_ / "a.nii").permissions(), fs::perms{0640});
}

}  // namespace
}  // namespace voxaug::detail
