#pragma once

#include <cstdint>
#include <memory>

#include "voxaug/core/tensor.h"

/// The parts of the DLPack 1.x binary interface that we use, declared from its specification.
namespace voxaug::detail::dl {

inline constexpr std::int32_t kCpu = 1;
inline constexpr std::int32_t kCuda = 2;
inline constexpr std::int32_t kPinnedHost = 3;
inline constexpr std::int32_t kManaged = 13;

enum class Code : std::uint8_t {
  kInt = 0,
  kUInt = 1,
  kFloat = 2,
  kBFloat = 4,
  kComplex = 5,
  kBool = 6
};

inline constexpr std::uint64_t kReadOnlyFlag = 1;

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

struct Type {
  Code code;
  std::uint8_t bits;
  std::uint16_t lanes;
  bool operator==(const Type&) const = default;
};

struct View {
  void* data;
  std::int32_t device_type;
  std::int32_t device_index;
  std::int32_t rank;
  Type type;
  std::int64_t* shape;
  /// Null meant C order before version 1.2.
  std::int64_t* strides;
  std::uint64_t byte_offset;
};

struct Legacy {
  View view;
  void* context;
  void (*deleter)(Legacy*);
};

struct Versioned {
  Version version;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  View view;
};

template <class Managed>
void release(Managed* managed) {
  if (managed->deleter != nullptr) managed->deleter(managed);
}

Tensor to_tensor(const View& view, std::shared_ptr<void> owner);

}  // namespace voxaug::detail::dl
