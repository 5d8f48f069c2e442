// What a GPU says of its own clocks, by NVML.
#pragma once

#include <functional>
#include <string>

namespace covey::kernels::cuda {

/// What could not be read is 0 or false.
struct GpuVitals {
  double megahertz = 0;  ///< Of the multiprocessors.
  double memory_megahertz = 0;
  double celsius = 0;
  // Why the clocks are held down.
  bool hot = false;
  bool power_capped = false;
  bool braked =
      false;  ///< By the hardware, for want of power or for a reason that it does not give.
  bool clocks_set = false;  ///< To a value that somebody chose.
};

using Monitor = std::function<GpuVitals()>;

/// For the GPU at that PCI address, since NVML and CUDA number them differently. Never throws: the
/// monitor is empty if NVML is missing or does not know the GPU.
Monitor open_monitor(const std::string& pci_bus_id);

}  // namespace covey::kernels::cuda
