#include "voxaug/formats/itk/image_io.h"

#include <itkMetaDataObject.h>
#include <itkMetaImageIO.h>
#include <pthread.h>

#include <algorithm>

#include "voxaug/formats/placement.h"

namespace voxaug::detail::itk_io {
namespace {

using ImageIo = ::itk::ImageIOBase;

DType dtype_of(const ImageIo& io) {
  using enum ::itk::IOComponentEnum;
  switch (io.GetComponentType()) {
    case UCHAR: return DType::kUInt8;
    case CHAR: return DType::kInt8;
    case USHORT: return DType::kUInt16;
    case SHORT: return DType::kInt16;
    case UINT: return DType::kUInt32;
    case INT: return DType::kInt32;
    case ULONG: return sizeof(long) == 4 ? DType::kUInt32 : DType::kUInt64;
    case LONG: return sizeof(long) == 4 ? DType::kInt32 : DType::kInt64;
    case ULONGLONG: return DType::kUInt64;
    case LONGLONG: return DType::kInt64;
    case FLOAT: return DType::kFloat32;
    case DOUBLE: return DType::kFloat64;
    default: fail(ErrorKind::kUnsupported, "the type of its voxels is not supported");
  }
}

Affine affine_of(const ImageIo& io, int rank) {
  Affine affine;
  for (int axis = 0; axis < rank; ++axis) {
    const std::vector<double> direction = io.GetDirection(axis);
    for (int row = 0; row < rank; ++row) affine(row, axis) = direction[row] * io.GetSpacing(axis);
    affine(axis, 3) = io.GetOrigin(axis);
  }
  check_placement(affine);
  return swap_lps_and_ras(affine, rank);
}

Value::Dict text_entries(const ::itk::MetaDataDictionary& dictionary) {
  Value::Dict entries;
  for (const std::string& key : dictionary.GetKeys()) {
    std::string text;
    if (!key.starts_with("ITK_") && ::itk::ExposeMetaData(dictionary, key, text))
      entries.emplace_back(key, std::move(text));
  }
  return entries;
}

constinit std::mutex library_mutex;

// Both are made as the library loads, since a fork could interrupt a first use.
locale_t c_locale = nullptr;

[[gnu::constructor]] void prepare_lock() {
  c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  const auto unlock = [] { library_mutex.unlock(); };
  pthread_atfork([] { library_mutex.lock(); }, unlock, unlock);
}

}  // namespace

ImageInformation inspect(ImageIo* reader, const std::filesystem::path& path) {
  const ImageIo::Pointer io = reader;
  try {
    io->SetFileName(path.string());
    io->ReadImageInformation();
  } catch (const ::itk::ExceptionObject&) {
    // Its description would blame whatever errno happened to hold.
    fail(ErrorKind::kFile, "the header is damaged, or of a kind that ITK does not read");
  }
  const int rank = std::min(static_cast<int>(io->GetNumberOfDimensions()), 3);
  ImageInformation found{.components = io->GetNumberOfComponents(),
                         .dtype = dtype_of(*io),
                         .image = {.spatial_rank = rank,
                                   .affine = affine_of(*io, rank),
                                   .reader = ImageReader::kItk,
                                   .header = text_entries(io->GetMetaDataDictionary())}};
  ::itk::ImageIORegion whole(io->GetNumberOfDimensions());
  for (unsigned axis = 0; axis < io->GetNumberOfDimensions(); ++axis) {
    found.shape.push_back(static_cast<std::int64_t>(io->GetDimensions(axis)));
    whole.SetSize(axis, io->GetDimensions(axis));
  }
  io->SetIORegion(whole);
  found.read = [io] {
    Bytes voxels = Bytes::allocate(io->GetImageSizeInBytes());
    try {
      io->Read(voxels.view.data());
    } catch (const ::itk::ExceptionObject& error) {
      fail(ErrorKind::kFile,
           "the voxels are damaged, or in an encoding that ITK lacks: ", error.GetDescription());
    }
    return voxels;
  };
  return found;
}

ImageInformation inspect_metaimage(const std::filesystem::path& path) {
  const LibraryLock lock;
  return inspect(::itk::MetaImageIO::New(), path);
}

LibraryLock::LibraryLock() : lock_(library_mutex), previous_(uselocale(c_locale)) {}

}  // namespace voxaug::detail::itk_io
