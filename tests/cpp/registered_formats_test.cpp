// A user's format, through the public registry alone.

#include <filesystem>
#include <fstream>

#include "backend_test.h"
#include "voxaug/voxaug.h"

namespace voxaug {
namespace {

/// Text: "GRID", the shape, the spacing along x, and the voxels.
FileFormat grid_format() {
  const auto open = [](const std::filesystem::path& path, std::ifstream& in) {
    std::string magic;
    in.open(path);
    return in >> magic && magic == "GRID";
  };
  const auto read = [=](const ReadRequest& request) {
    std::ifstream in;
    Dims shape{0, 0, 0};
    StoredImage image;
    if (!open(request.path, in) || !(in >> shape[0] >> shape[1] >> shape[2] >> image.affine(0, 0)))
      throw Error(ErrorKind::kFile, "no grid");
    image.voxels = Tensor::empty(shape, DType::kFloat32);
    for (float& voxel : std::span(image.voxels.data<float>(), shape.product())) in >> voxel;
    return image;
  };
  const auto write = [](const std::filesystem::path& path, const Tensor& voxels,
                        const Affine& affine) {
    std::ofstream out(path);
    out << "GRID";
    for (const std::int64_t length : voxels.shape()) out << ' ' << length;
    out << ' ' << affine(0, 0);
    for (std::int64_t i = 0; i < voxels.size(); ++i)
      out << ' ' << voxels.at<float>(unravel(i, voxels.shape()));
  };
  const auto recognises = [=](const std::filesystem::path& path) {
    std::ifstream in;
    return open(path, in);
  };
  return {.name = "Grid",
          .suffixes = {".Grid"},
          .recognises = recognises,
          .read = read,
          .write = write};
}

class RegisteredFormat : public BackendTest {
 protected:
  RegisteredFormat() {
    register_format(grid_format());
    std::string pattern = std::filesystem::temp_directory_path() / "voxaug-XXXXXX";
    folder_ = mkdtemp(pattern.data());
    Affine affine;
    affine(0, 0) = 2.5;
    save(folder_ / "a.GRID", Image(Tensor::copy_of<float>(kVoxels, {2, 2, 2}), affine));
  }
  ~RegisteredFormat() override { std::filesystem::remove_all(folder_); }

  static constexpr std::array<float, 8> kVoxels{0, 1, 2, 3, 4, 5, 6, 7};
  std::filesystem::path folder_;
};
VOXAUG_ON_BOTH_BACKENDS(RegisteredFormat);

TEST_P(RegisteredFormat, IsFoundBySuffixOrByContents) {
  std::filesystem::copy(folder_ / "a.GRID", folder_ / "nameless");
  for (const char* name : {"a.GRID", "nameless"}) {
    const Image image = load(folder_ / name);
    EXPECT_THAT(values<float>(image.tensor()), testing::ElementsAreArray(kVoxels));
    EXPECT_EQ(image.meta.affine(0, 0), 2.5);
  }
}

TEST_P(RegisteredFormat, APipelineFileReadsAndWritesIt) {
  const auto chain = parse_config(detail::concat(
      R"({"version": 1, "transforms": [
          {"_target_": "LoadImaged", "keys": "image", "ensure_channel_first": true},
          {"_target_": "ToDeviced", "keys": "image", "device": ")",
      device(), R"("},
          {"_target_": "Flipd", "keys": "image", "spatial_axis": 0},
          {"_target_": "SaveImaged", "keys": "image", "output_ext": ".grid", "print_log": false,
           "output_dir": )",
      folder_, "}]}"));
  (*chain)({{"image", Value((folder_ / "a.GRID").string())}});
  const Image saved = load(folder_ / "a" / "a_trans.grid");
  EXPECT_THAT(values<float>(saved.tensor()), testing::ElementsAre(4, 5, 6, 7, 0, 1, 2, 3));
  EXPECT_EQ(saved.meta.affine(0, 0), -2.5);
}

TEST_P(RegisteredFormat, ErrorsNameTheFileAndTheFormats) {
  EXPECT_THAT([&] { load(folder_ / "b.grid"); }, fails_with("b.grid: no grid"));
  EXPECT_THAT([&] { save(folder_ / "a.jpg", load(folder_ / "a.GRID")); },
              fails_with("not a format that voxaug writes: NIfTI (.nii, .nii.gz, .hdr with .img), "
                         "NRRD (.nrrd, .nhdr), MetaImage (.mha, .mhd), PNG (.png), TIFF (.tif, "
                         ".tiff), NumPy (.npy) and Grid (.Grid)"));
  EXPECT_THAT([] { register_format({.name = "Mute", .suffixes = {".mute"}}); },
              fails_with("the format 'Mute' needs"));
}

TEST_P(RegisteredFormat, TheSameNameReplacesIt) {
  FileFormat flat = grid_format();
  flat.write = nullptr;
  flat.read = [](const ReadRequest&) { return StoredImage{.spatial_rank = 4}; };
  register_format(flat);
  EXPECT_THAT([&] { load(folder_ / "a.GRID"); }, fails_with("the reader of Grid must give"));
  EXPECT_THAT([&] { save(folder_ / "b.grid", Image()); }, fails_with("not a format"));
}

}  // namespace
}  // namespace voxaug
