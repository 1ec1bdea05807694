#include "voxaug/io/image_file.h"

#include <utility>

#include "voxaug/formats/file.h"
#include "voxaug/formats/nifti.h"
#include "voxaug/formats/nifti_geometry.h"
#include "voxaug/pipeline/flags.h"

namespace voxaug {

Image detail::plan_load(const std::filesystem::path& path, const ReadOptions& options, Run& run) {
  require(options.series_name.empty() || is_folder(path), path.string(),
          ": series_name chooses among the series of a DICOM folder, and this is no folder");
  return plan_load(path, read_image_file(path, options), run);
}

Image detail::plan_load(const std::filesystem::path& path, StoredImage stored, Run& run) {
  run.warnings.insert(run.warnings.end(), stored.warnings.begin(), stored.warnings.end());
  Image image(std::move(stored.voxels), stored.affine);
  image.meta.filename = path.string();
  image.meta.traced = true;
  image.meta.header = std::make_shared<Value::Dict>(std::move(stored.header));
  if (stored.slope != 1 || stored.intercept != 0) image.plan.cast(run, DType::kFloat64);
  if (stored.slope != 1) image.plan.apply(run, Plan::Op::kMultiply, stored.slope);
  if (stored.intercept != 0) image.plan.apply(run, Plan::Op::kAdd, stored.intercept);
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
