#include "voxaug/formats/itk/dicom_segments.h"

#include <algorithm>
#include <cstring>

#include "voxaug/core/arguments.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

constexpr int kHighestSegment = 0xFFFF;
/// Empty voxels take no room in the file, so its size sets no limit.
constexpr double kMostLabelVoxels = 0x1p33;

}  // namespace

int segment_number(const DataSet& holder, Tag tag) {
  const double number = holder.number(tag).value_or(-1);
  if (number < 0 || number > kHighestSegment)
    fail(ErrorKind::kFile, "damaged: the number of a segment is missing, or not from 0 to ",
         kHighestSegment);
  return static_cast<int>(number);
}

std::vector<Segment> list_segments(const File& file, Tag list, Tag number, Tag name) {
  std::vector<Segment> segments;
  for (const DataSet& item : file.tags.items(list))
    segments.push_back({segment_number(item, number), file.words(item, name)});
  return segments;
}

Canvas::Canvas(const std::vector<Segment>& segments, const SegmentChoice& options,
               const Dims& shape)
    : shape_(shape), as_classes_(options.as_classes) {
  const std::vector<std::string>& wanted = options.names;
  const int first = as_classes_ ? 1 : 0;
  std::vector<std::string> present;
  for (const auto& [number, name] : segments) {
    const auto place = static_cast<int>(std::ranges::find(wanted, name) - wanted.begin());
    const int layer = !wanted.empty() ? (place < std::ssize(wanted) ? first + place : -1)
                      : as_classes_   ? number
                                      : static_cast<int>(present.size());
    require(layer != 0 || !as_classes_, "the segment '", name,
            "' has the number 0, which is the background's; name the segments to read");
    if (!layers_.emplace(number, layer).second)
      fail(ErrorKind::kFile, "damaged: two segments have the number ", number);
    if (wanted.empty()) names_[layer] = name;
    present.push_back(name);
  }
  for (int layer = first; const std::string& name : wanted) {
    require(options.allow_missing || std::ranges::count(present, name) > 0, "it has no segment '",
            name, "', only ", encode(present), "; allow_missing_segments=True leaves it empty");
    names_[layer++] = name;
  }
  if (names_.empty()) fail(ErrorKind::kFile, "it has no segments");
  if (as_classes_ && names_.rbegin()->first > 0xFF) dtype_ = DType::kUInt16;
  const std::size_t size = bytes_claimed(shape, dtype_, as_classes_ ? 1 : std::ssize(names_));
  require(static_cast<double>(size) <= kMostLabelVoxels, "its ", names_.size(),
          " segments of shape ", shape,
          " would take more than 8 GiB; have LoadSegmentsd read fewer, or as_classes=True");
  voxels_ = Bytes::allocate(size);
  std::ranges::fill(voxels_.view, std::byte{0});
}

int Canvas::layer_of(int number) const {
  const auto found = layers_.find(number);
  if (found == layers_.end())
    fail(ErrorKind::kFile, "damaged: it refers to the segment ", number,
         ", which it does not describe");
  return found->second;
}

void Canvas::paint_class(int layer, std::int64_t voxel) {
  const auto exchange = [&]<class T>(T painted) -> int {
    return std::exchange(reinterpret_cast<T*>(voxels_.view.data())[voxel], painted);
  };
  const int held = dtype_ == DType::kUInt8 ? exchange(static_cast<std::uint8_t>(layer))
                                           : exchange(static_cast<std::uint16_t>(layer));
  if (held == 0 || held == layer) return;
  fail(ErrorKind::kValue, "the segments '", name_of(held), "' and '", name_of(layer),
       "' overlap, so they cannot be classes of one channel; ",
       "name others in `segments`, or keep them apart with as_classes=False");
}

void Canvas::hand_over(StoredImage& image) const {
  image.voxels =
      as_voxels(voxels_, dtype_, as_classes_ ? shape_ : shape_.with(3, std::ssize(names_)));
  Value::List names;
  std::vector<std::int64_t> classes;
  for (const auto& [layer, name] : names_) {
    names.emplace_back(name);
    classes.push_back(layer);
  }
  image.header.emplace_back("segment_names", std::move(names));
  if (as_classes_)
    image.header.emplace_back("segment_classes",
                              Tensor::copy_of<std::int64_t>(classes, {std::ssize(classes)}));
}

}  // namespace voxaug::detail::itk_io::dicom
