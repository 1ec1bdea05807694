#include "voxaug/core/voxel_index.h"

#include <bit>
#include <cstring>
#include <utility>
#include <variant>

namespace voxaug {

using detail::RankedBits;
using detail::require;
using detail::RunList;

struct VoxelIndex::Data {
  Grid grid;
  std::variant<RankedBits, RunList> voxels;
};

namespace {

static_assert(std::endian::native == std::endian::little, "the encoding is little-endian");

constexpr std::array<char, 4> kMagic = {'V', 'X', 'I', 'X'};
constexpr std::uint32_t kVersion = 1;

enum class Form : std::uint8_t { kMask, kRuns };

/// Precedes the mask's words or the list's runs.
struct Header {
  std::array<char, 4> magic = kMagic;
  std::uint32_t version = kVersion;
  std::uint32_t form = 0;
  std::uint32_t rank = 0;
  std::int64_t count = 0;
  std::array<std::int64_t, kMaxRank> shape{};
  Affine affine;
};
static_assert(sizeof(Header) == 216);

VoxelIndex decode_voxels(const Header& header, std::string_view payload) {
  require(header.rank <= kMaxRank, "its grid has ", header.rank, " axes");
  const Grid grid{.shape = Dims(std::span(header.shape).first(header.rank)),
                  .affine = header.affine};
  const auto voxels = static_cast<std::int64_t>(Tensor::bytes_for(grid.shape, DType::kUInt8));
  if (header.form == static_cast<std::uint32_t>(Form::kRuns))
    return {grid, RunList::decode(payload, voxels)};

  require(header.form == static_cast<std::uint32_t>(Form::kMask), "its form is ", header.form);
  const Dims shape{BitMask::words_for(voxels)};
  require(payload.size() == Tensor::bytes_for(shape, DType::kUInt64), payload.size(),
          " bytes do not fit the grid ", grid.shape);
  Tensor words = Tensor::empty(shape, DType::kUInt64);
  std::memcpy(words.data(), payload.data(), payload.size());
  return {grid, BitMask(std::move(words), voxels)};
}

}  // namespace

VoxelIndex::VoxelIndex(const Grid& grid, BitMask mask)
    : VoxelIndex(grid, RankedBits(std::move(mask))) {}

VoxelIndex::VoxelIndex(const Grid& grid, RankedBits bits) {
  require(bits.mask().size() == grid.shape.product(), "a mask of ", bits.mask().size(),
          " bits does not fit the grid ", grid.shape);
  data_ = std::make_shared<Data>(Data{.grid = grid, .voxels = std::move(bits)});
}

VoxelIndex::VoxelIndex(const Grid& grid, RunList runs) {
  const std::int64_t voxels = grid.shape.product();
  if (std::cmp_greater(runs.bytes(), voxels / 8)) {
    *this = VoxelIndex(grid, runs.to_mask(voxels));
    return;
  }
  runs.shrink_to_fit();
  data_ = std::make_shared<Data>(Data{.grid = grid, .voxels = std::move(runs)});
}

const Grid& VoxelIndex::grid() const { return data_->grid; }

std::int64_t VoxelIndex::size() const {
  return std::visit([](const auto& voxels) { return voxels.count(); }, data_->voxels);
}

std::size_t VoxelIndex::bytes() const {
  return sizeof(Data) +
         std::visit([](const auto& voxels) { return voxels.bytes(); }, data_->voxels);
}

std::int64_t VoxelIndex::operator[](std::int64_t k) const {
  require(k >= 0 && k < size(), "an index of ", size(), " voxels has no voxel ", k);
  return std::visit([k](const auto& voxels) { return voxels.select(k); }, data_->voxels);
}

Tensor VoxelIndex::positions() const {
  Tensor list = Tensor::empty({size()}, DType::kInt64);
  std::visit([&](const auto& voxels) { voxels.list(list.data<std::int64_t>()); }, data_->voxels);
  return list;
}

BitMask VoxelIndex::mask() const {
  const auto* runs = std::get_if<RunList>(&data_->voxels);
  return runs != nullptr ? runs->to_mask(grid().shape.product())
                         : std::get<RankedBits>(data_->voxels).mask();
}

std::string VoxelIndex::encode() const {
  const auto* runs = std::get_if<RunList>(&data_->voxels);
  Header header{.form = static_cast<std::uint32_t>(runs != nullptr ? Form::kRuns : Form::kMask),
                .rank = static_cast<std::uint32_t>(grid().shape.size()),
                .count = size(),
                .affine = grid().affine};
  std::ranges::copy(grid().shape, header.shape.begin());
  std::string encoded(reinterpret_cast<const char*>(&header), sizeof header);
  if (runs != nullptr) return encoded + runs->encoded();
  const auto words = std::get<RankedBits>(data_->voxels).mask().words();
  return encoded.append(reinterpret_cast<const char*>(words.data()), words.size_bytes());
}

VoxelIndex VoxelIndex::decode(std::string_view encoded) {
  Header header;
  require(encoded.size() >= sizeof header && encoded.starts_with({kMagic.data(), kMagic.size()}),
          "these ", encoded.size(), " bytes are not a stored voxel index");
  std::memcpy(&header, encoded.data(), sizeof header);
  if (header.version != kVersion) {
    detail::fail(ErrorKind::kUnsupported, "the stored voxel index has version ", header.version,
                 ", and this release reads version ", kVersion);
  }
  return detail::within("the stored voxel index is damaged", [&] {
    VoxelIndex index = decode_voxels(header, encoded.substr(sizeof header));
    require(index.size() == header.count, "it holds ", index.size(), " of its ", header.count,
            " voxels");
    return index;
  });
}

}  // namespace voxaug
