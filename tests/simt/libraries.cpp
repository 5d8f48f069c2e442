// The emulator has no cuDNN, cuBLAS or NVML, so covey's own kernels serve every call.
#include "kernels/cuda/libraries.h"

#include "kernels/cuda/monitor.h"

namespace covey::kernels::cuda {
namespace {

class NoLibraries final : public Libraries {
 public:
  LibraryChoice choose(const Call&) override { return {}; }
  std::string versions() const override { return ""; }
};

}  // namespace

std::unique_ptr<Libraries> open_libraries(const Target&) { return std::make_unique<NoLibraries>(); }
Monitor open_monitor(const std::string&) { return {}; }

}  // namespace covey::kernels::cuda
