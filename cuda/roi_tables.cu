#include "roi_tables.cuh"

namespace voxaug::detail {
namespace {

constexpr int kPlanThreads = 64;

using ListTable = JobTable<RoiList, 32>;

template <class Real>
__device__ void index_box(const RoiJob& job, const RoiPlan<Real>& plan, const RoiIndex& index,
                          int box) {
  for (int axis = 0; axis < kRoiAxes; ++axis) {
    const Interval reached = plan.footprints[box].cells[axis];
    for (int cell = static_cast<int>(threadIdx.x); cell < job.cells[axis]; cell += kPlanThreads) {
      Interval bins;
      for (int bin = 0; reached.contains(cell) && bin < job.bins[axis]; ++bin) {
        if (plan.taps(box, axis, bin).cells.contains(cell)) bins = bins | Interval{bin, bin + 1};
      }
      index.bins(box, axis, cell) = {static_cast<std::uint16_t>(bins.first),
                                     static_cast<std::uint16_t>(bins.end)};
    }
  }
}

/// Fills in the plan, with a block for each box and a thread for each bin of each axis.
template <class Real>
__global__ void __launch_bounds__(kPlanThreads)
    plan_kernel(const __grid_constant__ ListTable lists, const __grid_constant__ RoiJob job,
                const __grid_constant__ RoiPlan<Real> plan,
                const __grid_constant__ RoiIndex index) {
  const auto share = lists.share();
  const int row = static_cast<int>(share.block);
  const int box = share.job.first_box + row;
  const RoiBox given = read_box(job, share.job, row);
  for (int i = static_cast<int>(threadIdx.x); i < plan.first_taps[kRoiAxes]; i += kPlanThreads) {
    const int axis = (i >= plan.first_taps[1]) + (i >= plan.first_taps[2]);
    plan.plan_bin(job, given, box, axis, i - plan.first_taps[axis]);
  }
  __syncthreads();
  if (threadIdx.x == 0) plan.plan_footprint(job, given, box);
  if (threadIdx.x == 0 && index.boxes_of_image != nullptr) {
    RoiIndex::Boxes& boxes = index.boxes_of_image[max(plan.footprints[box].image, 0)];
    atomicMax(&boxes.from_first_to_end, job.boxes - box);
    atomicMax(&boxes.end, box + 1);
  }
  if (index.all_bins == nullptr) return;
  __syncthreads();
  index_box(job, plan, index, box);
}

}  // namespace

template <class Real>
DeviceRoiTables<Real>::DeviceRoiTables(CudaBackend& backend, const RoiJob& job,
                                       RoiIndex::Parts parts,
                                       const std::function<void(Arena&)>& take_more)
    : plan(job) {
  const bool with_boxes = parts != RoiIndex::Parts::kNone;
  for (int axis = 0; axis < kRoiAxes; ++axis)
    index.first_cell[axis + 1] = index.first_cell[axis] + job.cells[axis];
  std::byte* tables = nullptr;
  memory = Arena::allocate(backend, [&](Arena& arena) {
    if (with_boxes) {
      arena.take(index.boxes_of_image, job.images);
      arena.take(index.entries_taken, 1);
    }
    arena.take(tables, job.boxes * plan.bytes_per_box());
    if (take_more) take_more(arena);
    if (parts == RoiIndex::Parts::kBoxesAndBins)
      arena.take(index.all_bins, job.boxes * index.first_cell.back());
  });
  plan.place(tables, job.boxes);
  if (with_boxes) backend.zero(memory.data(), tables - static_cast<std::byte*>(memory.data()));

  for (std::span<const RoiList> rest = job.lists; !rest.empty();) {
    ListTable lists;
    for (; !rest.empty() && lists.size < std::ssize(lists.jobs); rest = rest.subspan(1)) {
      lists.jobs[lists.size] = rest.front();
      lists.first_block[lists.size + 1] = lists.first_block[lists.size] + rest.front().size;
      ++lists.size;
    }
    backend.launch("roi_plan", plan_kernel<Real>, {lists.first_block[lists.size], kPlanThreads},
                   lists, job, plan, index);
  }
}

template struct DeviceRoiTables<float>;
template struct DeviceRoiTables<double>;

}  // namespace voxaug::detail
