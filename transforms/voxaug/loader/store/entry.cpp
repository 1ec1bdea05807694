#include "voxaug/loader/store/entry.h"

#include <array>
#include <cstring>

#include "voxaug/core/arguments.h"
#include "voxaug/formats/blosc.h"
#include "voxaug/loader/store/narrowing.h"
#include "voxaug/loader/store/value_codec.h"

namespace voxaug::detail {
namespace {

struct Preamble {
  std::array<char, 8> magic{"VXCACHE"};
  std::uint32_t version = 2;
  std::uint32_t header_checksum = 0;
  std::uint64_t header_size = 0;
  std::uint64_t payload_size = 0;
};

using Cursor = RunList::Cursor;
static_assert(sizeof(Preamble) == 32 && sizeof(Cursor) == 24);

/// An index's encoded form is stored in rows, since an axis cannot be longer than 2^31.
constexpr std::size_t kIndexRow = 32 << 10;

Value pack_array(CacheEntry::Array array, Payload& payload, Queue& queue) {
  const Dims shape = array.voxels.shape();
  Tensor values = array.voxels.read(queue);
  const auto whole = size_of(values.dtype()) > 1 ? whole_type_of(values) : std::nullopt;
  if (whole && size_of(*whole) < size_of(values.dtype())) {
    Plan narrow(values);
    narrow.cast(queue, *whole);
    values = narrow.read(queue);
  }
  return Value::Dict{
      {"dtype", encode(array.dtype)},
      {"is_scalar", shape.empty()},
      {"blocks", pack_blocks(shape.empty() ? values.unsqueeze(0) : values, payload)}};
}

Value pack_index(const VoxelIndex& index, Payload& payload) {
  const PagedIndex paged = index.pages();
  std::string encoded = index.encode();
  const auto row = static_cast<std::int64_t>(std::min(kIndexRow, encoded.size()));
  const std::int64_t rows = (std::ssize(encoded) + row - 1) / row;
  encoded.resize(rows * row);
  const std::span pages(reinterpret_cast<const std::int64_t*>(paged.pages.data()),
                        3 * paged.pages.size());
  auto* bytes = reinterpret_cast<std::uint8_t*>(encoded.data());
  return Value::Dict{{"shape", index.grid().shape},
                     {"affine", Tensor::copy_of<double>(index.grid().affine.values, {16})},
                     {"has_runs", paged.has_runs},
                     {"pages", Tensor::copy_of(pages, {std::ssize(pages)})},
                     {"blocks", pack_blocks(Tensor::wrap(bytes, {rows, row}), payload)}};
}

CacheEntry::Array open_array(const Value& stored, std::shared_ptr<const Source> blocks) {
  Plan voxels = Plan::from_source(std::move(blocks));
  if (held<bool>(stored.at("is_scalar"))) {
    Context context;
    Queue unused(context);
    voxels.remove_axis(unused, 0);
  }
  return {voxels, decoded<DType>(stored.at("dtype"))};
}

VoxelIndex open_index(const Value& stored, const std::shared_ptr<const Source>& rows) {
  const auto& affine = held<Tensor>(stored.at("affine"));
  const auto& pages = held<Tensor>(stored.at("pages"));
  Grid grid{.shape = decoded<Dims>(stored.at("shape"))};
  require(affine.size() == std::ssize(grid.affine.values) && rows->dtype() == DType::kUInt8 &&
              rows->shape().size() == 2 && rows->shape().product() > 0,
          "an index has the wrong shape");
  std::copy_n(affine.data<double>(), affine.size(), grid.affine.values.begin());
  const auto* first = reinterpret_cast<const Cursor*>(pages.data<std::int64_t>());
  const auto read = [rows](std::size_t begin, std::size_t end) {
    const std::int64_t row = rows->shape()[1];
    require(std::cmp_less_equal(end, rows->shape().product()), "an index is cut short");
    const auto lowest = static_cast<std::int64_t>(begin / row);
    const Dims shape{static_cast<std::int64_t>((end + row - 1) / row) - lowest, row};
    const Tensor bytes = Tensor::empty(shape, DType::kUInt8);
    if (end > begin) rows->read({.start = {lowest, 0}, .shape = shape}, bytes);
    return std::string(static_cast<const char*>(bytes.data()) + (begin % row), end - begin);
  };
  return {grid, PagedIndex{.pages = {first, first + (pages.size() / 3)},
                           .has_runs = held<bool>(stored.at("has_runs")),
                           .read = read}};
}

CacheEntry read_entry(const std::shared_ptr<const EntryFile>& file) {
  Preamble preamble;
  file->read(0, std::as_writable_bytes(std::span(&preamble, 1)));
  const std::size_t start = sizeof preamble + preamble.header_size;
  require(preamble.magic == Preamble().magic && preamble.version == Preamble().version &&
              preamble.header_size <= file->size() - sizeof preamble &&
              preamble.payload_size == file->size() - start,
          "it is cut short, or no entry of this version");
  const Bytes bytes = Bytes::allocate(preamble.header_size);
  file->read(sizeof preamble, bytes.view);
  require(matches_checksum(bytes.view, preamble.header_checksum), "its header fails its checksum");

  const Value header = decode_value(bytes.text());
  if (held<bool>(header.at("is_compressed")) && !built_with_blosc())
    fail(ErrorKind::kUnsupported, "the entry is compressed, and this build lacks c-blosc2");
  CacheEntry entry{.name = held<std::string>(header.at("name")),
                   .stamp = header.at("stamp"),
                   .values = header.at("values"),
                   .rest_bytes = held<std::int64_t>(header.at("rest_bytes")),
                   .checksum = preamble.header_checksum};
  for (const Value& array : held<Value::List>(header.at("arrays")))
    entry.arrays.push_back(open_array(array, open_blocks(array.at("blocks"), file, start)));
  for (const Value& index : held<Value::List>(header.at("indices")))
    entry.indices.push_back(open_index(index, open_blocks(index.at("blocks"), file, start)));
  return entry;
}

}  // namespace

Payload pack_entry(const CacheEntry& entry, Queue& queue) {
  Payload payload;
  Value::List arrays;
  Value::List indices;
  for (const CacheEntry::Array& array : entry.arrays)
    arrays.push_back(pack_array(array, payload, queue));
  for (const VoxelIndex& index : entry.indices) indices.push_back(pack_index(index, payload));
  std::string header = encode_value(Value::Dict{{"name", entry.name},
                                                {"stamp", entry.stamp},
                                                {"is_compressed", built_with_blosc()},
                                                {"arrays", std::move(arrays)},
                                                {"indices", std::move(indices)},
                                                {"values", entry.values},
                                                {"rest_bytes", entry.rest_bytes}});
  const Preamble preamble{.header_checksum = checksum(bytes_in(header)),
                          .header_size = header.size(),
                          .payload_size = payload.size};
  header.insert(0, reinterpret_cast<const char*>(&preamble), sizeof preamble);
  payload.size += header.size();
  payload.pieces.insert(payload.pieces.begin(), std::move(header));
  return payload;
}

CacheEntry open_entry(const std::shared_ptr<const EntryFile>& file) {
  return file->verify([&] { return read_entry(file); });
}

}  // namespace voxaug::detail
