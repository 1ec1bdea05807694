// Times PipelineFilter beside itk::ResampleImageFilter, from one ITK image to another on the same
// threads, and prints a Markdown table.
//
// Usage: itk_resample IMAGE.nii.gz [THREADS]

#include <itkIndexRange.h>
#include <itkMultiThreaderBase.h>
#include <itkNearestNeighborExtrapolateImageFunction.h>
#include <itkNearestNeighborInterpolateImageFunction.h>
#include <itkResampleImageFilter.h>

#include <chrono>
#include <cmath>
#include <ctime>
#include <iomanip>
#include <iostream>

#include "voxaug/backend/threads.h"
#include "voxaug/io/image_file.h"
#include "voxaug/itk/pipeline_filter.h"
#include "voxaug/itk/views.h"
#include "voxaug/spatial/spacing.h"

namespace {

using Volume = itk::Image<float, 3>;
using voxaug::Interpolation;
using voxaug::Padding;

constexpr int kRepeats = 11;

/// In milliseconds.
struct Times {
  std::vector<double> wall;
  std::vector<double> cpu;

  void add_update(itk::ProcessObject& filter) {
    filter.Modified();
    const std::clock_t ticks = std::clock();
    const auto began = std::chrono::steady_clock::now();
    filter.Update();
    wall.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began)
            .count());
    cpu.push_back(1e3 * static_cast<double>(std::clock() - ticks) / CLOCKS_PER_SEC);
  }
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Compares all but the outer voxels of the input, which the two treat differently.
/// A few ties between nearest voxels fall differently too.
void require_agreement(const Volume& input, const Volume& ours, const Volume& theirs) {
  auto inner = input.GetBufferedRegion();
  inner.ShrinkByRadius(1);
  std::size_t inside = 0;
  std::size_t different = 0;
  for (const auto& index : itk::ImageRegionIndexRange<3>(ours.GetBufferedRegion())) {
    const auto point = ours.TransformIndexToPhysicalPoint<double>(index);
    if (!inner.IsInside(input.TransformPhysicalPointToIndex(point))) continue;
    ++inside;
    different += std::abs(ours.GetPixel(index) - theirs.GetPixel(index)) <= 0.01 ? 0 : 1;
  }
  if (different >= inside / 1000) throw std::runtime_error("the two results differ");
}

void compare(const std::string& row, const Volume* input, const voxaug::Spacing::Options& options) {
  const auto ours = voxaug::PipelineFilter::New();
  ours->SetPipeline(std::make_shared<voxaug::Spacing>(options));
  ours->SetInput(voxaug::kArrayKey, input);
  const Volume* output = ours->GetOutput<Volume>(voxaug::kArrayKey);
  ours->Update();

  const auto theirs = itk::ResampleImageFilter<Volume, Volume>::New();
  theirs->SetInput(input);
  theirs->SetOutputParametersFromImage(output);
  if (options.mode[0] == Interpolation::kNearest)
    theirs->SetInterpolator(itk::NearestNeighborInterpolateImageFunction<Volume>::New());
  if (options.padding_mode[0] == Padding::kBorder)
    theirs->SetExtrapolator(itk::NearestNeighborExtrapolateImageFunction<Volume, double>::New());
  theirs->Update();
  require_agreement(*input, *output, *theirs->GetOutput());

  // In turns, so that a busy machine slows both alike.
  Times our;
  Times their;
  for (int i = 0; i < kRepeats; ++i) {
    our.add_update(*ours);
    their.add_update(*theirs);
  }
  const auto& size = output->GetLargestPossibleRegion().GetSize();
  std::cout << std::setprecision(3) << "| " << row << " | " << size[0] << 'x' << size[1] << 'x'
            << size[2] << " | " << median(our.wall) << " | " << median(their.wall) << " | "
            << median(their.wall) / median(our.wall) << "x | "
            << median(their.cpu) / median(our.cpu) << "x |\n";
}

void run(const char* path, int threads) {
  voxaug::set_num_threads(threads);
  itk::MultiThreaderBase::SetGlobalDefaultNumberOfThreads(threads);
  const voxaug::Image file = voxaug::load(path);
  const auto input = voxaug::to_itk<Volume>({file.tensor().unsqueeze(0), file.meta.affine});

  std::cout
      << "ITK " << ITK_VERSION_MAJOR << '.' << ITK_VERSION_MINOR << ", " << threads
      << (threads == 1 ? " thread" : " threads") << "\n\n"
      << "| To 0.473 mm, along | Voxels | voxaug, ms | ITK, ms | Ratio | Ratio of CPU times |\n"
      << "| --- | --- | --- | --- | --- | --- |\n";
  for (const bool diagonal : {true, false}) {
    for (const Interpolation mode : {Interpolation::kLinear, Interpolation::kNearest}) {
      for (const Padding padding : {Padding::kZeros, Padding::kBorder}) {
        const std::string row = std::string(diagonal ? "the world's axes" : "its own axes") +
                                (mode == Interpolation::kLinear ? ", linear" : ", nearest") +
                                (padding == Padding::kZeros ? ", zeros" : ", border");
        compare(row, input,
                {.pixdim = 0.473, .diagonal = diagonal, .mode = mode, .padding_mode = padding});
      }
    }
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2 && count != 3) throw std::runtime_error("usage: itk_resample IMAGE [THREADS]");
  run(arguments[1], count == 3 ? std::stoi(arguments[2]) : 1);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
