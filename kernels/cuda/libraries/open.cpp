// The libraries of a real device: cuDNN for convolutions, cuBLAS for dense layers, and NVML.
#include "kernels/cuda/libraries/chooser.h"
#include "kernels/cuda/libraries/nvml.h"

namespace covey::kernels::cuda {

std::unique_ptr<Libraries> open_libraries(const Target& target) {
  return libraries::make_chooser(
      target, [] { return libraries::open_cudnn(); }, [] { return libraries::open_cublas(); });
}

Monitor open_monitor(const std::string& pci_bus_id) {
  try {
    return libraries::make_monitor(libraries::load_nvml(), pci_bus_id);
  } catch (const libraries::Refusal&) {
    return {};
  }
}

}  // namespace covey::kernels::cuda
