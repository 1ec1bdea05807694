#include "voxaug/io/image_file.h"

#include <utility>

#include "voxaug/formats/blosc.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/nifti.h"
#include "voxaug/formats/nifti_geometry.h"
#include "voxaug/formats/numpy.h"
#include "voxaug/io/loaded.h"
#include "voxaug/pipeline/flags.h"

namespace voxaug {
namespace {

Image image_of_file(const std::filesystem::path& path, Plan voxels, StoredImage stored, Run& run) {
  run.warnings.insert(run.warnings.end(), stored.warnings.begin(), stored.warnings.end());
  Image image(Tensor(), stored.affine);
  image.plan = std::move(voxels);
  image.meta.filename = path.string();
  image.meta.traced = true;
  image.meta.header = std::make_shared<Value::Dict>(std::move(stored.header));
  if (stored.slope != 1 || stored.intercept != 0) image.plan.cast(run, DType::kFloat64);
  if (stored.slope != 1) image.plan.apply(run, Plan::Op::kMultiply, stored.slope);
  if (stored.intercept != 0) image.plan.apply(run, Plan::Op::kAdd, stored.intercept);
  return image;
}

detail::OpenedImage open_by_suffix(const std::filesystem::path& path) {
  const std::string suffix = detail::lower_case(path.extension());
  if (suffix == ".nii") return detail::open_nifti(path);
  if (suffix == ".npy") return {detail::open_npy(path)};
  if (suffix == ".b2nd") return {detail::open_b2nd(path)};
  detail::fail(ErrorKind::kUnsupported,
               "only .nii, .npy and .b2nd files can be read by region; load any other whole");
}

template <class PlanIt>
Image load_now(PlanIt plan_it) {
  Context context;
  Run run(context);
  Samples samples{{{"", plan_it(run)}}};
  run.finish(samples);
  run.print_warnings();
  Image& image = samples.front().image("");
  image.meta.file_shape = image.plan.shape();
  return std::move(image);
}

/// Whether a file of this name loses some of the affine. The identity stands for none.
bool loses_affine(const std::filesystem::path& path, const Affine& affine) {
  const std::string suffix = detail::lower_case(path.extension());
  if (affine == Affine() || (suffix != ".npy" && !detail::is_picture_path(path))) return false;
  Affine of_tiff;
  for (const int axis : {0, 1}) of_tiff(axis, axis) = -affine.spacing(axis);
  return !suffix.starts_with(".tif") || affine != of_tiff;
}

}  // namespace

bool detail::is_picture_path(const std::filesystem::path& path) {
  const std::string suffix = lower_case(path.extension());
  return suffix == ".png" || suffix == ".tif" || suffix == ".tiff";
}

Image detail::plan_series(std::span<const std::filesystem::path> files, const ReadOptions& options,
                          Run& run) {
  require(!files.empty(), "expected the files of a DICOM series, got an empty list");
  const std::filesystem::path& first = files.front();
  require(within(first.string(), [&] { return !is_folder(first) && is_dicom_file(first); }),
          first.string(),
          ": a list must hold the files of a DICOM series; LoadImage joins others as channels");
  return plan_load(first, read_image_file(first, options, files), run);
}

Image detail::plan_load(const std::filesystem::path& path, const ReadOptions& options, Run& run) {
  require(options.series_name.empty() || is_folder(path), path.string(),
          ": series_name chooses among the series of a DICOM folder, and this is no folder");
  require(options.npz_keys.empty() || lower_case(path.extension()) == ".npz", path.string(),
          ": npz_keys chooses among the arrays of a .npz file, and this is none");
  std::vector<Image> arrays;
  for (StoredImage& array : read_image_arrays(path, options))
    arrays.push_back(plan_load(path, std::move(array), run));
  return within(path.string(), [&] { return join_channels(std::move(arrays), run); });
}

Image detail::plan_load(const std::filesystem::path& path, StoredImage stored, Run& run) {
  Plan voxels(std::move(stored.voxels));
  return image_of_file(path, std::move(voxels), std::move(stored), run);
}

Image detail::plan_open(const std::filesystem::path& path, Run& run) {
  auto [voxels, file_info] = within(path.string(), [&] { return open_by_suffix(path); });
  for (std::string& warning : file_info.warnings) warning.insert(0, path.string() + ": ");
  Image image = image_of_file(path, std::move(voxels), std::move(file_info), run);
  // Only NIfTI says what its axes are.
  if (!image.meta.header->empty()) {
    image.meta.channel_dim = ChannelDim{image.plan.rank() > 3 ? std::optional(-1) : std::nullopt};
    image.meta.file_shape = image.plan.shape();
  }
  return image;
}

Image open_volume(const std::filesystem::path& path) {
  Context context;
  Run run(context);
  Image image = detail::plan_open(detail::expand_home(path), run);
  run.print_warnings();
  return image;
}

Image load(const std::filesystem::path& path, const ReadOptions& options) {
  return load_now(
      [&](Run& run) { return detail::plan_load(detail::expand_home(path), options, run); });
}

Image load_series(std::span<const std::filesystem::path> files, const ReadOptions& options) {
  return load_now([&](Run& run) { return detail::plan_series(files, options, run); });
}

std::vector<std::string> detail::save_and_warn(const std::filesystem::path& path, Image image,
                                               Queue& queue) {
  std::vector<std::string> warnings;
  if (image.meta.channels_first_rank == image.plan.rank()) {
    warnings.emplace_back(
        "the image has its channels first, and the file takes them for x; write it with SaveImage, "
        "or drop a single channel with SqueezeDim");
  }
  const bool ready = image.plan.device().is_host() && !image.plan.is_pending();
  const Affine& affine = image.meta.affine;
  detail::write_image_file(path, ready ? image.tensor() : image.plan.read(queue),
                           image.meta.lps ? detail::swap_lps_and_ras(affine) : affine);
  if (is_nifti_path(path) && is_too_sheared_for_itk(affine)) {
    warnings.emplace_back(
        "the affine has a shear, as that of a CT with a tilted gantry does, and ITK and 3D Slicer "
        "refuse such a NIfTI file; save it as .nrrd or .mha, or resample it with "
        "Spacing(diagonal=True)");
  }
  if (loses_affine(path, affine))
    warnings.emplace_back(
        "this format does not hold the affine, so the image loses its place in the world; NIfTI, "
        "NRRD and MetaImage keep it");
  return warnings;
}

void save(const std::filesystem::path& path, Image image, Context& context) {
  static detail::Warned warned;
  Run run(context);
  for (const std::string& warning :
       detail::save_and_warn(detail::expand_home(path), std::move(image), run)) {
    if (warned.add(warning)) run.warnings.push_back(path.string() + ": " + warning);
  }
  detail::report_flags(run.warnings);
  run.print_warnings();
}

void save(const std::filesystem::path& path, Image image) {
  Context context;
  save(path, std::move(image), context);
}

}  // namespace voxaug
