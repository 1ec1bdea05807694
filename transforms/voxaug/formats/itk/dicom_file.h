// The elements of a DICOM file. GDCM's parser is not used: it fills what a file lacks with zeros,
// allocates whatever a length claims, and aborts the process on many damaged files.

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "voxaug/formats/formats.h"

namespace voxaug::detail::itk_io::dicom {

/// The group, and then the element.
enum class Tag : std::uint32_t {
  kStoredClass = 0x0002'0002,
  kTransferSyntax = 0x0002'0010,
  kCharacterSet = 0x0008'0005,
  kImageType = 0x0008'0008,
  kClass = 0x0008'0016,
  kSeriesDate = 0x0008'0021,
  kAcquisitionDate = 0x0008'0022,
  kAcquisitionDateTime = 0x0008'002A,
  kAcquisitionTime = 0x0008'0032,
  kSeriesDescription = 0x0008'103E,
  kComplexComponent = 0x0008'9208,
  kSequenceName = 0x0018'0024,
  kSliceThickness = 0x0018'0050,
  kEchoTime = 0x0018'0081,
  kInversionTime = 0x0018'0082,
  kEchoNumber = 0x0018'0086,
  kSpacingBetweenSlices = 0x0018'0088,
  kTriggerTime = 0x0018'1060,
  kImagerPixelSpacing = 0x0018'1164,
  kScannedPixelSpacing = 0x0018'2010,
  kFrameTime = 0x0018'9074,
  kEffectiveEchoTime = 0x0018'9082,
  kBValue = 0x0018'9087,
  kEchoGroup = 0x0018'9114,
  kDiffusionGroup = 0x0018'9117,
  kCardiacGroup = 0x0018'9118,
  kFrameTypeGroup = 0x0018'9226,
  kMosaicTiles = 0x0019'100A,
  kSeriesUid = 0x0020'000E,
  kSeriesNumber = 0x0020'0011,
  kAcquisitionNumber = 0x0020'0012,
  kInstanceNumber = 0x0020'0013,
  kPosition = 0x0020'0032,
  kOrientation = 0x0020'0037,
  kTimePoint = 0x0020'0100,
  kContentGroup = 0x0020'9111,
  kPositionGroup = 0x0020'9113,
  kOrientationGroup = 0x0020'9116,
  kTimeIndex = 0x0020'9128,
  kTriggerDelay = 0x0020'9153,
  kFrameAcquisition = 0x0020'9156,
  kSamples = 0x0028'0002,
  kPhotometric = 0x0028'0004,
  kPlanar = 0x0028'0006,
  kFrames = 0x0028'0008,
  kRows = 0x0028'0010,
  kColumns = 0x0028'0011,
  kPixelSpacing = 0x0028'0030,
  kBitsAllocated = 0x0028'0100,
  kBitsStored = 0x0028'0101,
  kHighBit = 0x0028'0102,
  kIsSigned = 0x0028'0103,
  kIntercept = 0x0028'1052,
  kSlope = 0x0028'1053,
  kPaletteDescriptor = 0x0028'1101,
  kRedPalette = 0x0028'1201,
  kGreenPalette = 0x0028'1202,
  kBluePalette = 0x0028'1203,
  kModalityTable = 0x0028'3000,
  kMeasuresGroup = 0x0028'9110,
  kRescaleGroup = 0x0028'9145,
  kSiemensHeader = 0x0029'1010,
  kDetectors = 0x0054'0022,
  kTimeSlots = 0x0054'0070,
  kSliceNumbers = 0x0054'0080,
  kReferenceTime = 0x0054'1300,
  kSegmentationType = 0x0062'0001,
  kSegments = 0x0062'0002,
  kSegmentNumber = 0x0062'0004,
  kSegmentLabel = 0x0062'0005,
  kSegmentDescription = 0x0062'0006,
  kSegmentGroup = 0x0062'000A,
  kFrameSegment = 0x0062'000B,
  kFullFraction = 0x0062'000E,
  kImagePlanePixelSpacing = 0x3002'0011,
  kFrameOffsets = 0x3004'000C,
  kDoseScaling = 0x3004'000E,
  kRois = 0x3006'0020,
  kRoiNumber = 0x3006'0022,
  kRoiName = 0x3006'0026,
  kRoiContours = 0x3006'0039,
  kContours = 0x3006'0040,
  kContourType = 0x3006'0042,
  kContourPoints = 0x3006'0046,
  kContourData = 0x3006'0050,
  kContourRoi = 0x3006'0084,
  kSharedGroups = 0x5200'9229,
  kFrameGroups = 0x5200'9230,
  kFloatPixels = 0x7FE0'0008,
  kDoublePixels = 0x7FE0'0009,
  kPixels = 0x7FE0'0010,
  kItem = 0xFFFE'E000,
  kItemEnd = 0xFFFE'E00D,
  kSequenceEnd = 0xFFFE'E0DD,
};

struct DataSet;

struct Element {
  Tag tag{};  // NOLINT(bugprone-invalid-enum-default-initialization): a file may hold any tag.
  /// The two letters of its value representation.
  std::string_view type;
  std::span<const std::byte> value;
  bool big_endian = false;
  /// Those of a sequence.
  std::vector<DataSet> items;
  /// Those of compressed pixels, starting with the table of offsets.
  std::vector<std::span<const std::byte>> fragments;
};

/// An element that is empty counts as absent.
struct DataSet {
  std::vector<Element> elements;

  const Element* find(Tag tag) const;
  /// The pixels, of whichever type.
  const Element* pixels() const;

  std::span<const DataSet> items(Tag tag) const;
  std::string_view text(Tag tag) const;
  /// None if the element is absent. Throws if it has fewer than `count`, or any that is not finite.
  std::vector<double> numbers(Tag tag, std::size_t count = 1) const;
  std::optional<double> number(Tag tag) const;

  /// The public elements that are text or numbers, named and written as ITK does: "0010|0020".
  Value::Dict to_header() const;
};

struct File {
  std::string name;
  /// Includes the file meta information. Elements after the pixel data are left out.
  DataSet tags;
  /// What the elements point into.
  std::vector<Bytes> memory;

  /// Refuses a file in which any element passes the end of what holds it.
  static File read(const std::filesystem::path& path);

  /// The text of an element of `holder`, from the file's character set into UTF-8.
  std::string words(const DataSet& holder, Tag tag) const;

  /// Whether it is a SEG or an RTSTRUCT.
  bool has_segments() const {
    return has_contours() || (tags.find(Tag::kSegments) != nullptr && tags.pixels() != nullptr);
  }
  bool has_contours() const { return tags.find(Tag::kRois) != nullptr; }
};

/// The value representation of a public element in GDCM's dictionary, or "UN".
std::string_view type_in_dictionary(Tag tag);

/// The files of the one series in a folder or a list, or of the one that the request names. What is
/// no DICOM image is passed over, but a damaged one is an error. A folder that has none is searched
/// further down.
std::vector<File> read_series(const ReadRequest& request, std::vector<std::string>& warnings);

}  // namespace voxaug::detail::itk_io::dicom
