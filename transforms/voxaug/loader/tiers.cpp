#include "voxaug/loader/tiers.h"

#include <algorithm>

#include "voxaug/loader/budget.h"
#include "voxaug/loader/store/narrowing.h"

namespace voxaug::detail {
namespace {

bool is_volume(const Plan& array) { return array.rank() > 2; }

/// An array is held in the dtype that the steps gave it, which needs no cast, unless `cache_dtype`
/// rounded it.
DType type_in_memory(const CacheEntry::Array& array) {
  return array.voxels.dtype() == DType::kFloat16 ? DType::kFloat16 : array.dtype;
}

std::int64_t bytes_in_memory(const CacheEntry::Array& array) {
  return array.voxels.shape().product() * size_of(type_in_memory(array));
}

}  // namespace

Tiers::Tiers(const LoaderOptions& options)
    : device_(options.device),
      rounds_(options.cache_dtype.has_value()),
      gpu_budget_(gpu_budget_of(options)),
      host_budget_(host_budget_of(options)),
      pinned_(std::make_shared<PinnedVolumes>(device_.index, pinned_budget_of(options))) {}

std::int64_t Tiers::bytes_of(const CacheEntry& entry) {
  std::int64_t bytes = entry.rest_bytes;
  for (const CacheEntry::Array& array : entry.arrays) bytes += bytes_in_memory(array);
  return bytes;
}

Tiers::Share Tiers::take(const CacheEntry& entry) {
  const std::int64_t all = bytes_of(entry);
  std::int64_t volumes = 0;
  for (const CacheEntry::Array& array : entry.arrays)
    volumes += is_volume(array.voxels) ? bytes_in_memory(array) : 0;
  const auto fits = [](std::int64_t bytes, double budget) {
    return static_cast<double>(bytes) <= budget;
  };

  const std::scoped_lock lock(mutex_);
  Share share{.bytes = {.disk = all}};
  // A case on the GPU keeps its indices and metadata on the host. A host budget of 0 disables only
  // the host tier.
  if (volumes > 0 && fits(used_.gpu + volumes, gpu_budget_) &&
      (host_budget_ == 0 || fits(used_.host + all - volumes, host_budget_))) {
    share = {.tier = Tier::kGpu, .bytes = {.gpu = volumes, .host = all - volumes}};
  } else if (fits(used_.host + all, host_budget_)) {
    share = {.tier = Tier::kHost, .bytes = {.host = all}};
  }
  used_ = {used_.gpu + share.bytes.gpu, used_.host + share.bytes.host,
           used_.disk + share.bytes.disk};
  return share;
}

void Tiers::give_back(const Share& share) {
  const std::scoped_lock lock(mutex_);
  used_ = {used_.gpu - share.bytes.gpu, used_.host - share.bytes.host,
           used_.disk - share.bytes.disk};
}

CachedBytes Tiers::used() const {
  const std::scoped_lock lock(mutex_);
  return used_;
}

CacheEntry::Array Tiers::compact(Plan array, Queue& queue) const {
  const DType dtype = array.dtype();
  // An array with a short last axis holds matrices or coordinates, which must not be rounded.
  if (!rounds_ || !is_volume(array) || array.length(array.rank() - 1) <= 4 || !is_floating(dtype) ||
      size_of(dtype) <= 2)
    return {std::move(array), dtype};
  const Tensor values = array.read(queue);
  if (whole_type_of(values)) return {Plan(values), dtype};
  require_float16_range(values);
  Plan rounded(values);
  rounded.cast(queue, DType::kFloat16);
  return {Plan(rounded.read(queue)), dtype};
}

void Tiers::load(CacheEntry::Array& array, Tier tier, Queue& queue) const {
  Plan& voxels = array.voxels;
  const bool goes_to_gpu = tier == Tier::kGpu && is_volume(voxels);
  const Device home = is_volume(voxels) ? Device::cpu() : voxels.device();
  const Device device = goes_to_gpu ? device_ : home;
  if (!voxels.is_pending() && voxels.device() == device) return;
  // A whole volume would not fit the pinned staging buffer that regions are uploaded through.
  const DType dtype = type_in_memory(array);
  if (voxels.is_unread()) voxels.resolve(queue);
  voxels.move_to(queue, device);
  voxels.cast(queue, dtype);
  voxels = Plan(voxels.resolve(queue));
}

void Tiers::pin(CacheEntry& entry, Ranges given_memory) {
  for (CacheEntry::Array& array : entry.arrays) {
    if (device_.is_host() || !is_volume(array.voxels)) continue;
    const Tensor voxels = array.voxels.tensor();
    const auto overlaps = [own = voxels.footprint()](std::span<const std::byte> given) {
      return own.data() < given.data() + given.size() && given.data() < own.data() + own.size();
    };
    if (std::ranges::none_of(given_memory, overlaps)) array.voxels = pinned_->add(voxels);
  }
}

Plan Tiers::plan_for_reading(CacheEntry::Array array) const {
  Context context;
  Queue unused(context);
  Plan& voxels = array.voxels;
  if (is_volume(voxels) && voxels.device() != device_) {
    // Only a case that was just computed can be on another GPU.
    if (!voxels.is_unread() && !voxels.device().is_host()) voxels = Plan(voxels.read(unused));
    if (!device_.is_host() || voxels.is_unread()) voxels.move_on_demand(unused, device_);
  }
  voxels.cast(unused, array.dtype);
  voxels.detach();
  return voxels;
}

}  // namespace voxaug::detail
