// The part of NVML that covey calls. It is declared here, as many toolkits come without its header.
#pragma once

#include "kernels/cuda/monitor.h"

namespace covey::kernels::cuda::libraries {

/// Each returns 0 for success. Those after `by_pci_bus_id` may be missing.
struct NvmlApi {
  using Handle = struct NvmlDevice*;

  int (*init)() = nullptr;
  int (*shutdown)() = nullptr;
  int (*by_pci_bus_id)(const char* id, Handle* device) = nullptr;
  int (*clock)(Handle device, int which, unsigned* megahertz) = nullptr;
  int (*temperature)(Handle device, int sensor, unsigned* celsius) = nullptr;
  int (*clock_reasons)(Handle device, unsigned long long* bits) = nullptr;
};

/// Throws Refusal.
NvmlApi load_nvml();

/// Empty if NVML does not start, or does not know the GPU.
Monitor make_monitor(const NvmlApi& api, const std::string& pci_bus_id);

}  // namespace covey::kernels::cuda::libraries
