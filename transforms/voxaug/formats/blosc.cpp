#include "voxaug/formats/blosc.h"

#ifdef VOXAUG_BLOSC
#include <b2nd.h>

#include <algorithm>
#include <array>

#include "voxaug/formats/numpy.h"
#include "voxaug/formats/regions.h"

namespace voxaug::detail {
namespace {

using BloscContext = std::unique_ptr<blosc2_context, decltype(&blosc2_free_ctx)>;
using B2ndArray = std::unique_ptr<b2nd_array_t, decltype(&b2nd_free)>;

void start_blosc() { [[maybe_unused]] static const bool started = (blosc2_init(), true); }

void check_blosc(int status) {
  if (status < 0) fail(ErrorKind::kFile, "c-blosc2 cannot read it: ", blosc2_error_string(status));
}

/// For any later number, c-blosc2 would search the machine for a plugin and load it.
bool is_built_in(int codec, std::span<const std::uint8_t> filters) {
  constexpr int kLastBuiltInFilter = 36;
  return codec < BLOSC_LAST_CODEC && std::ranges::max(filters) <= kLastBuiltInFilter;
}

B2ndArray open_array(const std::filesystem::path& path) {
  start_blosc();
  b2nd_array_t* array = nullptr;
  check_blosc(b2nd_open(path.c_str(), &array));
  return {array, b2nd_free};
}

class B2ndSource final : public FileSource {
 public:
  B2ndSource(const std::filesystem::path& path, const b2nd_array_t& array)
      : FileSource(path, Dims(std::span(std::data(array.shape), array.ndim)),
                   parse_numpy_type(array.dtype != nullptr ? array.dtype : "")),
        is_swapped_(array.dtype[0] == '>') {
    require(array.sc->typesize == size_of(dtype()), "its elements have ", array.sc->typesize,
            " bytes, which is not the size of ", dtype());
    if (!is_built_in(array.sc->compcode, array.sc->filters))
      fail(ErrorKind::kUnsupported, "it needs a plugin of c-blosc2; open it with blosc2.open");
  }

 private:
  std::int64_t count_parts(const Region& /*region*/) const override { return 1; }

  /// One array cannot serve several threads, so each read opens its own.
  void read_from(const File& /*file*/, const Region& region, std::byte* target,
                 std::int64_t /*part*/) const override {
    Dims end = region.start;
    for (int axis = 0; axis < end.size(); ++axis) end[axis] += region.shape[axis];
    const std::span bytes(target, Tensor::bytes_for(region.shape, dtype()));
    check_blosc(b2nd_get_slice_cbuffer(open_array(path()).get(), region.start.begin(), end.begin(),
                                       target, region.shape.begin(), std::ssize(bytes)));
    if (is_swapped_) swap_byte_order(bytes, size_of(dtype()));
  }

  bool is_swapped_;
};

}  // namespace

bool built_with_blosc() { return true; }

std::size_t compress_block(std::span<const std::byte> block, int element_size,
                           std::span<std::byte> target) {
  start_blosc();
  blosc2_cparams parameters = BLOSC2_CPARAMS_DEFAULTS;
  parameters.compcode = BLOSC_LZ4;
  parameters.typesize = element_size;
  parameters.blocksize = static_cast<std::int32_t>(block.size());
  const BloscContext context(blosc2_create_cctx(parameters), blosc2_free_ctx);
  return std::max(blosc2_compress_ctx(context.get(), block.data(), parameters.blocksize,
                                      target.data(), static_cast<std::int32_t>(target.size())),
                  0);
}

void decompress_block(std::span<const std::byte> compressed, std::span<std::byte> block) {
  start_blosc();
  thread_local const BloscContext context(blosc2_create_dctx(BLOSC2_DPARAMS_DEFAULTS),
                                          blosc2_free_ctx);
  const auto* header = reinterpret_cast<const std::uint8_t*>(compressed.data());
  constexpr unsigned kCodecShift = 5;
  constexpr unsigned kLazyOrDictionary = 0x0F;
  require(compressed.size() >= BLOSC_EXTENDED_HEADER_LENGTH &&
              is_built_in(header[BLOSC2_CHUNK_FLAGS] >> kCodecShift,
                          {header + BLOSC2_CHUNK_FILTER_CODES, BLOSC2_MAX_FILTERS}) &&
              (header[BLOSC2_CHUNK_BLOSC2_FLAGS] & kLazyOrDictionary) == 0,
          "a block has a header that voxaug does not write");
  const int size = blosc2_decompress_ctx(context.get(), header, static_cast<int>(compressed.size()),
                                         block.data(), static_cast<int>(block.size()));
  require(size == std::ssize(block), "a block does not decompress");
}

Plan open_b2nd(const std::filesystem::path& path) {
  File::to_read(path).status();  // Its errors say more than c-blosc2's.
  return Plan::from_source(std::make_shared<B2ndSource>(path, *open_array(path)));
}

}  // namespace voxaug::detail

#else

namespace voxaug::detail {
namespace {

[[noreturn]] void no_blosc() {
  fail(ErrorKind::kUnsupported,
       "it needs c-blosc2, which this build lacks; pip install blosc2, and build voxaug again");
}

}  // namespace

bool built_with_blosc() { return false; }

std::size_t compress_block(std::span<const std::byte> /*block*/, int /*element_size*/,
                           std::span<std::byte> /*target*/) {
  return 0;
}

void decompress_block(std::span<const std::byte> /*compressed*/, std::span<std::byte> /*block*/) {
  no_blosc();
}

Plan open_b2nd(const std::filesystem::path& /*path*/) { no_blosc(); }

}  // namespace voxaug::detail

#endif
