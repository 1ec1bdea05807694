#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "voxaug/itk/filter_base.h"
#include "voxaug/pipeline/transform.h"

namespace voxaug {

// NOLINTBEGIN(readability-identifier-naming): these are ITK's conventions.

/// The base of the filters that run a transform from a random seed.
///
/// To give its output information, a filter plans the transform on the shapes of its inputs,
/// without their voxels. If a step needs voxels, the filter updates its inputs and plans on those,
/// and `Update` completes that plan. Only `Update` lets a `SaveImage` step write.
class TransformFilter : public FilterBase {
 public:
  ITK_DISALLOW_COPY_AND_MOVE(TransformFilter);

  using Self = TransformFilter;
  using Superclass = FilterBase;
  using Pointer = ::itk::SmartPointer<Self>;
  using ConstPointer = ::itk::SmartPointer<const Self>;
  itkTypeMacro(TransformFilter, FilterBase);

  /// Each update draws what a first call after `set_random_state(seed)` draws in Python. 0 by
  /// default.
  itkSetMacro(Seed, std::uint32_t);
  itkGetConstMacro(Seed, std::uint32_t);

  void Update() override;
  void UpdateLargestPossibleRegion() override;

 protected:
  TransformFilter() = default;
  ~TransformFilter() override = default;

  virtual std::shared_ptr<Transform> MakeTransform() const = 0;

  /// Throws if there is no output, for which ITK's `Update` would silently do nothing.
  virtual void RequireOutputs() const;

  void GenerateOutputInformation() override;
  void GenerateData() override;
  void PrintSelf(std::ostream& out, ::itk::Indent indent) const override;

 private:
  friend class InverseFilterBase;

  /// A run that has been planned, and whose outputs are still to be computed.
  struct Planned;

  /// Plans on shapes alone if `device` is `detail::kShapesOnly`.
  void PlanRun(Planned& planned, Device device, const std::function<void(double)>& progress = {});
  void UpdateInputs();
  std::vector<::itk::ModifiedTimeType> InputTimes() const;
  void WarnOfOtherGrids(Planned& planned) const;
  void ReportNewWarnings(Run& run);

  /// The input that `output` came from: the one with the same key, or else the first.
  const ::itk::DataObject& OriginOf(const ::itk::DataObject& output) const;
  /// Plans the inverse of the last update, for an image on the grid of `output`.
  void PlanInverse(Image& image, const ::itk::DataObject& output, bool nearest, Run& run) const;

  std::uint32_t m_Seed = 0;
  /// Set between the output information and the update, if the former needed voxels.
  std::shared_ptr<Planned> m_EarlyPlan;
  /// The warnings since the output information. A transform is planned twice, but warns once.
  std::set<std::string> m_Warnings;
  /// The transform of the last update, and the records that it left on each output.
  std::shared_ptr<const Transform> m_LastTransform;
  std::map<DataObjectIdentifierType, Metadata> m_LastMetadata;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace voxaug
