#include "voxaug/core/voxel_index.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <variant>

namespace voxaug {

using detail::PagedIndex;
using detail::RankedBits;
using detail::require;
using detail::RunList;

struct VoxelIndex::Data {
  Grid grid;
  std::variant<RankedBits, RunList, PagedIndex> voxels;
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

BitMask mask_in(std::string_view payload, std::int64_t bits) {
  const Dims shape{BitMask::words_for(bits)};
  require(payload.size() == Tensor::bytes_for(shape, DType::kUInt64), payload.size(),
          " bytes do not fit a grid of ", bits, " voxels");
  Tensor words = Tensor::empty(shape, DType::kUInt64);
  std::memcpy(words.data(), payload.data(), payload.size());
  return {std::move(words), bits};
}

VoxelIndex decode_voxels(const Header& header, std::string_view payload) {
  require(header.rank <= kMaxRank, "its grid has ", header.rank, " axes");
  const Grid grid{.shape = Dims(std::span(header.shape).first(header.rank)),
                  .affine = header.affine};
  const auto voxels = static_cast<std::int64_t>(Tensor::bytes_for(grid.shape, DType::kUInt8));
  if (header.form == static_cast<std::uint32_t>(Form::kRuns))
    return {grid, RunList::decode(payload, voxels)};

  require(header.form == static_cast<std::uint32_t>(Form::kMask), "its form is ", header.form);
  return {grid, mask_in(payload, voxels)};
}

}  // namespace

std::int64_t PagedIndex::select(std::int64_t k) const {
  const auto next = std::ranges::upper_bound(pages, k, {}, &RunList::Cursor::rank);
  const RunList::Cursor& page = *(next - 1);
  const std::string payload = read(sizeof(Header) + page.byte, sizeof(Header) + next->byte);
  const auto select_in = [&](const auto& voxels) {
    require(voxels.count() == next->rank - page.rank, "a page of a stored voxel index is damaged");
    return page.position + voxels.select(k - page.rank);
  };
  const std::int64_t span = next->position - page.position;
  return has_runs ? select_in(RunList::decode(payload, span))
                  : select_in(RankedBits(mask_in(payload, span)));
}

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

VoxelIndex::VoxelIndex(const Grid& grid, PagedIndex pages) {
  const auto is_out_of_order = [](const RunList::Cursor& page, const RunList::Cursor& next) {
    return next.byte < page.byte || next.position < page.position || next.rank < page.rank;
  };
  const auto& all = pages.pages;
  require(
      !all.empty() && all.front().rank == 0 && all.front().position == 0 &&
          all.back().byte <= INT64_MAX / 2 &&
          std::cmp_less_equal(all.back().position, Tensor::bytes_for(grid.shape, DType::kUInt8)) &&
          std::ranges::adjacent_find(all, is_out_of_order) == all.end(),
      "the pages of a stored voxel index are out of order");
  data_ = std::make_shared<Data>(Data{.grid = grid, .voxels = std::move(pages)});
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
  const VoxelIndex whole = in_memory();
  const auto* runs = std::get_if<RunList>(&whole.data_->voxels);
  runs != nullptr ? runs->list(list.data<std::int64_t>())
                  : std::get<RankedBits>(whole.data_->voxels).list(list.data<std::int64_t>());
  return list;
}

BitMask VoxelIndex::mask() const {
  const VoxelIndex whole = in_memory();
  const auto* runs = std::get_if<RunList>(&whole.data_->voxels);
  return runs != nullptr ? runs->to_mask(grid().shape.product())
                         : std::get<RankedBits>(whole.data_->voxels).mask();
}

VoxelIndex VoxelIndex::in_memory() const {
  if (!std::holds_alternative<PagedIndex>(data_->voxels)) return *this;
  VoxelIndex whole = decode(encode());
  require(whole.size() == size() && whole.grid().shape == grid().shape,
          "a stored voxel index does not fit its pages");
  return whole;
}

PagedIndex VoxelIndex::pages() const {
  constexpr std::size_t kBitsOfPage = 64 * RankedBits::kBlockBits;
  constexpr std::size_t kCheckpointsOfPage = 16;
  if (const auto* paged = std::get_if<PagedIndex>(&data_->voxels))
    return {.pages = paged->pages, .has_runs = paged->has_runs};
  PagedIndex result;
  const std::int64_t voxels = grid().shape.product();
  if (const auto* runs = std::get_if<RunList>(&data_->voxels)) {
    result.has_runs = true;
    for (std::size_t k = 0; k < runs->checkpoints().size(); k += kCheckpointsOfPage)
      result.pages.push_back(runs->checkpoints()[k]);
    result.pages.push_back({runs->encoded().size(), size() > 0 ? voxels : 0, size()});
    return result;
  }
  const auto& bits = std::get<RankedBits>(data_->voxels);
  for (std::size_t bit = 0; std::cmp_less(bit, voxels); bit += kBitsOfPage) {
    result.pages.push_back(
        {bit / 8, static_cast<std::int64_t>(bit), bits.rank_of(bit / RankedBits::kBlockBits)});
  }
  result.pages.push_back({bits.mask().words().size_bytes(), voxels, size()});
  return result;
}

std::string VoxelIndex::encode() const {
  if (const auto* paged = std::get_if<PagedIndex>(&data_->voxels))
    return paged->read(0, sizeof(Header) + paged->pages.back().byte);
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
