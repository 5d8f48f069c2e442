// Reading a GPU's clocks, and why they are held down.
#include "kernels/cuda/libraries/nvml.h"

#include <initializer_list>
#include <memory>

#include "kernels/cuda/libraries/library.h"
#include "kernels/cuda/libraries/shared_object.h"

namespace covey::kernels::cuda::libraries {
namespace {

// Of nvmlClockType_t and nvmlTemperatureSensors_t.
constexpr int kMultiprocessorClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kDieSensor = 0;

// Of nvmlClocksEventReasons.
constexpr unsigned long long kApplicationsClocksSetting = 0x2;
constexpr unsigned long long kSwPowerCap = 0x4;
constexpr unsigned long long kHwSlowdown = 0x8;  ///< Also set beside either of the last two.
constexpr unsigned long long kSwThermalSlowdown = 0x20;
constexpr unsigned long long kHwThermalSlowdown = 0x40;
constexpr unsigned long long kHwPowerBrakeSlowdown = 0x80;

/// By the first of these names that the driver has, if it has any.
template <class Function>
void find_any(const SharedObject& library, std::initializer_list<const char*> names,
              Function*& function) {
  for (const char* name : names) {
    try {
      return library.find(name, function);
    } catch (const Refusal&) {
      function = nullptr;
    }
  }
}

GpuVitals read_vitals(const NvmlApi& api, NvmlApi::Handle device) {
  const auto number = [&](decltype(api.clock) get, int which) -> double {
    unsigned value = 0;
    return get != nullptr && get(device, which, &value) == 0 ? value : 0;
  };
  unsigned long long reasons = 0;
  if (api.clock_reasons != nullptr && api.clock_reasons(device, &reasons) != 0) reasons = 0;
  const auto has = [&](unsigned long long bits) { return (reasons & bits) != 0; };
  return {.megahertz = number(api.clock, kMultiprocessorClock),
          .memory_megahertz = number(api.clock, kMemoryClock),
          .celsius = number(api.temperature, kDieSensor),
          .hot = has(kSwThermalSlowdown | kHwThermalSlowdown),
          .power_capped = has(kSwPowerCap),
          .braked = has(kHwPowerBrakeSlowdown) || (has(kHwSlowdown) && !has(kHwThermalSlowdown)),
          .clocks_set = has(kApplicationsClocksSetting)};
}

}  // namespace

NvmlApi load_nvml() {
  // It comes with the driver, so the loader is asked even if the other libraries are sought
  // elsewhere.
  const SharedObject library = load_first({"libnvidia-ml.so.1"}, {std::filesystem::path()});
  NvmlApi api;
  library.find("nvmlInit_v2", api.init);
  library.find("nvmlShutdown", api.shutdown);
  library.find("nvmlDeviceGetHandleByPciBusId_v2", api.by_pci_bus_id);
  find_any(library, {"nvmlDeviceGetClockInfo"}, api.clock);
  find_any(library, {"nvmlDeviceGetTemperature"}, api.temperature);
  find_any(library,
           {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"},
           api.clock_reasons);
  return api;
}

Monitor make_monitor(const NvmlApi& api, const std::string& pci_bus_id) {
  if (api.init() != 0) return {};
  const std::shared_ptr<void> started(nullptr, [api](void* /*none*/) { api.shutdown(); });
  NvmlApi::Handle device = nullptr;
  if (api.by_pci_bus_id(pci_bus_id.c_str(), &device) != 0) return {};
  return [api, device, started] { return read_vitals(api, device); };
}

}  // namespace covey::kernels::cuda::libraries
