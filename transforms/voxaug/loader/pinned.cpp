#include "voxaug/loader/pinned.h"

#include <set>

#include "voxaug/plan/queue.h"
#include "voxaug/plan/queued_source.h"

namespace voxaug::detail {
namespace {

/// The copy engine pays for each row and for each call. Below these, it is quicker for the host to
/// gather the voxels of a whole batch, and to send them in one piece.
bool suits_copy_engine(const Dims& shape, DType dtype, std::int64_t least_bytes) {
  constexpr std::int64_t kLeastRowBytes = 256;
  const int last = shape.size() - 1;
  const std::int64_t row_bytes = shape[last] * size_of(dtype);
  return row_bytes >= kLeastRowBytes && row_bytes <= INT32_MAX &&
         row_bytes * shape[last - 1] * shape[last - 2] >= least_bytes;
}

constexpr std::int64_t kLeastCropBytes = 128 << 10;
constexpr std::int64_t kLeastVolumeBytes = 2 << 20;

}  // namespace

struct PinnedVolumes::CropJob {
  PinnedVolumes* owner = nullptr;
  const MemorySource* volume = nullptr;
  Source::Region region;
  void* target = nullptr;

  static void run(Backend& gpu, std::span<const CropJob> jobs) {
    require(!gpu.is_capturing(), "the voxels must be on ", gpu.device(),
            " while a CUDA graph is being captured");
    std::set<PinnedVolumes*> owners;
    for (const auto& [owner, volume, region, target] : jobs) {
      upload_crop(gpu, target, volume->view(region));
      owners.insert(owner);
    }
    for (PinnedVolumes* owner : owners) owner->pace(gpu);
  }
};

class PinnedVolumes::Volume final : public MemorySource {
 public:
  Volume(const Tensor& voxels, PinnedVolumes& owner) : MemorySource(voxels), owner_(&owner) {}

  Promised fetch(const Region& region, Device device, Queue& queue) const override {
    if (device.is_host() || region.shape.product() == 0 ||
        !suits_copy_engine(region.shape, dtype(), kLeastCropBytes))
      return MemorySource::fetch(region, device, queue);
    const Tensor voxels = queue.intermediate(device, region.shape, dtype());
    const CropJob job{owner_, this, region, voxels.data()};
    return {.tensor = voxels, .ready = queue.push(0, device, job, {.writes = {voxels}})};
  }

 private:
  PinnedVolumes* owner_;
};

PinnedVolumes::~PinnedVolumes() {
  try {
    for (const Event& upload : uploads_) upload.wait();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no GPU is left to read them.
  }
}

Plan PinnedVolumes::add(Plan volume, Queue& queue) {
  const Dims shape = volume.shape();
  if (!suits_copy_engine(shape, volume.dtype(), kLeastVolumeBytes)) return volume;
  void* memory = allocate(Tensor::bytes_for(shape, volume.dtype()));
  if (memory == nullptr) return volume;
  const Tensor voxels(memory, volume.dtype(), shape, Tensor::contiguous_strides(shape),
                      Device::cpu(), shared_from_this());
  volume.flush_into(queue, voxels);
  queue.launch_for({&voxels, 1});
  return Plan::from_source(std::make_shared<Volume>(voxels, *this));
}

void* PinnedVolumes::allocate(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  if (static_cast<double>(bytes) > room_) return nullptr;
  room_ -= static_cast<double>(bytes);
  lock.unlock();
  std::shared_ptr<void> block = allocate_pinned(gpu_, bytes);
  lock.lock();
  if (block == nullptr) room_ = 0;
  return blocks_.emplace_back(std::move(block)).get();
}

// The host plans faster than the bus carries, and each batch that it is ahead holds GPU memory.
void PinnedVolumes::pace(const Backend& gpu) {
  constexpr std::size_t kMostUnderWay = 2;
  const std::scoped_lock lock(mutex_);
  uploads_.emplace_back(gpu);
  for (; uploads_.size() > kMostUnderWay; uploads_.pop_front()) uploads_.front().wait();
}

}  // namespace voxaug::detail
