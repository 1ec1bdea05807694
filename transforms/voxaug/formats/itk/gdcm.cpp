// What comes from GDCM: its dictionary, and its decoders for the kinds of JPEG.

#include <gdcmDicts.h>
#include <gdcmGlobal.h>
#include <gdcmImage.h>
#include <gdcmSequenceOfFragments.h>

#include "voxaug/formats/itk/dicom_pixels.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

gdcm::DataElement as_pixel_data(std::string_view stream) {
  gdcm::Fragment fragment;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size goes with it.
  fragment.SetByteValue(stream.data(), static_cast<std::uint32_t>(stream.size()));
  const gdcm::SmartPointer<gdcm::SequenceOfFragments> fragments = new gdcm::SequenceOfFragments;
  fragments->AddFragment(fragment);
  gdcm::DataElement element(gdcm::Tag(static_cast<std::uint32_t>(Tag::kPixels)));
  element.SetValue(*fragments);
  element.SetVLToUndefined();
  return element;
}

}  // namespace

std::string_view type_in_dictionary(Tag tag) {
  const gdcm::Tag key(static_cast<std::uint32_t>(tag));
  if (key.IsPrivate()) return "UN";
  const gdcm::VR type =
      gdcm::Global::GetInstance().GetDicts().GetPublicDict().GetDictEntry(key).GetVR();
  if (type == gdcm::VR::US_SS) return "US";
  return type == gdcm::VR::INVALID || type.IsDual() ? "UN" : gdcm::VR::GetVRString(type);
}

void decode_jpeg(std::string_view stream, std::string_view transfer_syntax,
                 const PixelFormat& format, int precision, std::span<std::byte> out) {
  // GDCM does not know the syntaxes of high-throughput JPEG 2000, but its OpenJPEG decodes that.
  const gdcm::TransferSyntax syntax =
      transfer_syntax.starts_with("1.2.840.10008.1.2.4.20")
          ? gdcm::TransferSyntax::JPEG2000
          : gdcm::TransferSyntax::GetTSType(std::string(transfer_syntax).c_str());
  if (!syntax.IsValid() || !syntax.IsEncapsulated()) {
    fail(ErrorKind::kUnsupported, "the transfer syntax ", transfer_syntax, " is not supported");
  }
  using Photometric = gdcm::PhotometricInterpretation;
  gdcm::Image image;
  image.SetNumberOfDimensions(2);
  image.SetDimension(0, format.columns);
  image.SetDimension(1, format.rows);
  image.SetPixelFormat(gdcm::PixelFormat(format.samples, format.bits_allocated, precision,
                                         precision - 1, format.is_signed ? 1 : 0));
  image.SetPhotometricInterpretation(format.samples == 1
                                         ? Photometric::MONOCHROME2
                                         : Photometric::GetPIType(format.photometric.c_str()));
  image.SetTransferSyntax(syntax);
  image.SetDataElement(as_pixel_data(stream));
  bool is_decoded = false;
  try {
    is_decoded = image.GetBufferLength() == out.size() &&
                 image.GetBuffer(reinterpret_cast<char*>(out.data()));
  } catch (const std::exception&) {
    is_decoded = false;
  }
  if (!is_decoded)
    fail(ErrorKind::kFile,
         "the compressed pixels are damaged, or GDCM cannot decode their transfer syntax, ",
         transfer_syntax);
}

}  // namespace voxaug::detail::itk_io::dicom
