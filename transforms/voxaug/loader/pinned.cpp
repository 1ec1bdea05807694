#include "voxaug/loader/pinned.h"

#include <atomic>
#include <set>

#include "voxaug/plan/queue.h"
#include "voxaug/plan/queued_source.h"

namespace voxaug::detail {
namespace {

constexpr std::int64_t kLeastRowBytes = 128;
constexpr std::int64_t kLeastCropBytes = 128 << 10;
constexpr std::int64_t kLeastVolumeBytes = 2 << 20;

/// The GPU's copy engine has an overhead for each row and each call. Short rows and small crops are
/// faster if the host gathers them for a whole batch, and uploads them in one piece.
bool suits_copy_engine(const Dims& shape, DType dtype, std::int64_t least_bytes) {
  const int last = shape.size() - 1;
  const std::int64_t row_bytes = shape[last] * size_of(dtype);
  return shape.product() > 0 && row_bytes >= kLeastRowBytes && row_bytes <= INT32_MAX &&
         row_bytes * shape[last - 1] * shape[last - 2] >= least_bytes;
}

std::atomic<std::size_t>& pinned_in_process() {
  static std::atomic<std::size_t> bytes;
  return bytes;
}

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
    // A forked process does not inherit pinned memory. The GPU path makes its own check.
    if (device.is_host()) refuse_forked_process();
    if (device.is_host() || !suits_copy_engine(region.shape, dtype(), kLeastCropBytes))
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
  pinned_in_process() -= bytes_;
}

std::size_t PinnedVolumes::bytes_in_process() { return pinned_in_process(); }

Plan PinnedVolumes::add(const Tensor& volume) {
  // One-byte volumes are mostly labels, whose patches have rows too short for the copy engine.
  const bool pays = size_of(volume.dtype()) > 1 &&
                    suits_copy_engine(volume.shape(), volume.dtype(), kLeastVolumeBytes);
  void* memory = pays ? allocate(volume.bytes()) : nullptr;
  if (memory == nullptr) return Plan(volume);
  const Tensor voxels(memory, volume.dtype(), volume.shape(),
                      Tensor::contiguous_strides(volume.shape()), Device::cpu(),
                      shared_from_this());
  Context context;
  Queue queue(context);
  Plan(volume).flush_into(queue, voxels);
  queue.execute();
  return Plan::from_source(std::make_shared<Volume>(voxels, *this));
}

void* PinnedVolumes::allocate(std::size_t bytes) {
  const bool has_room = static_cast<double>(pinned_in_process() += bytes) <= budget_;
  std::shared_ptr<void> block = has_room ? allocate_pinned(gpu_, bytes) : nullptr;
  if (block == nullptr) {
    pinned_in_process() -= bytes;
    return nullptr;
  }
  const std::scoped_lock lock(mutex_);
  bytes_ += bytes;
  return blocks_.emplace_back(std::move(block)).get();
}

// Limits the uploads in flight. The host queues them faster than the bus transfers them, and each
// holds GPU memory.
void PinnedVolumes::pace(const Backend& gpu) {
  constexpr std::size_t kMostUnderWay = 2;
  const std::scoped_lock lock(mutex_);
  uploads_.emplace_back(gpu);
  for (; uploads_.size() > kMostUnderWay; uploads_.pop_front()) uploads_.front().wait();
}

}  // namespace voxaug::detail
