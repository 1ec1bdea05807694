#include "voxaug/kernels/spike.h"

#include "voxaug/backend/cpu/pass.h"

namespace voxaug::detail {

void SpikeJob::run(CpuBackend& backend, std::span<const SpikeJob> jobs) {
  add_spikes(backend, jobs, [](const std::vector<Spiking>& all) {
    Spiking::Parts parts{};
    for (const Spiking& spiking : all) {
      spiking.find_amplitude(parts, [](int count, const auto& work) {
        for (int i = 0; i < count; ++i) work(i);
      });
    }
  });
}

}  // namespace voxaug::detail
