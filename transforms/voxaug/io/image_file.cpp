#include "voxaug/io/image_file.h"

#include <utility>

#include "voxaug/formats/blosc.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/nifti.h"
#include "voxaug/formats/nifti_geometry.h"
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

}  // namespace

Image detail::plan_load(const std::filesystem::path& path, const ReadOptions& options, Run& run) {
  require(options.series_name.empty() || is_folder(path), path.string(),
          ": series_name chooses among the series of a DICOM folder, and this is no folder");
  return plan_load(path, read_image_file(path, options), run);
}

Image detail::plan_load(const std::filesystem::path& path, StoredImage stored, Run& run) {
  Plan voxels(std::move(stored.voxels));
  return image_of_file(path, std::move(voxels), std::move(stored), run);
}

Image detail::plan_open(const std::filesystem::path& path, Run& run) {
  auto [voxels, facts] = within(path.string(), [&] { return open_by_suffix(path); });
  for (std::string& warning : facts.warnings) warning.insert(0, path.string() + ": ");
  Image image = image_of_file(path, std::move(voxels), std::move(facts), run);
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
  Image image = detail::plan_open(path, run);
  run.print_warnings();
  return image;
}

Image load(const std::filesystem::path& path, const ReadOptions& options) {
  Context context;
  Run run(context);
  Samples samples{{{"", detail::plan_load(path, options, run)}}};
  run.finish(samples);
  run.print_warnings();
  Image& image = samples.front().image("");
  image.meta.file_shape = image.plan.shape();
  return std::move(image);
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
  return warnings;
}

void save(const std::filesystem::path& path, Image image, Context& context) {
  static detail::Warned warned;
  Run run(context);
  for (const std::string& warning : detail::save_and_warn(path, std::move(image), run)) {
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
