// From the name of a device to the device.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/plan/cuda/device.h"

namespace covey::engine {

/// A rank's place among the ranks of its host.
struct Seat {
  int index = 0;
  int count = 1;
  int threads = 1;  ///< Its share of the cores.
};

struct DeviceChoice {
  std::unique_ptr<Device> device{};
  std::string why{};  ///< For "auto": what decided it.
  /// The names of the devices that this process may train on. The first is `device`.
  std::vector<std::string> cards{};
};

/// "auto" takes the first usable GPU, else the CPU. "cuda", "cuda:N" and a list such as "cuda:0,1"
/// never fall back: they throw InputError, which says what is missing. Of a list, the first is
/// opened. A rank takes just one GPU: the ranks of a host take turns with those that are usable or
/// listed.
DeviceChoice choose_device(const std::string& name, const std::optional<Seat>& seat,
                           ThreadPool& pool, const CudaOptions& options, const OnMessage& say);

}  // namespace covey::engine
