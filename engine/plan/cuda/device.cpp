// A GPU as the engine sees it.
#include "engine/plan/cuda/device.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/plan/cuda/executor.h"
#include "engine/plan/cuda/pack.h"
#include "engine/plan/cuda/selftest.h"

namespace covey::engine {
namespace {

class CudaDevice final : public Device {
 public:
  CudaDevice(int number, std::unique_ptr<Gpu> gpu) : number_(number), gpu_(std::move(gpu)) {}

  std::string description() const override {
    return fmt::format("cuda:{} ({}, sm_{})", number_, gpu_->info.name, gpu_->info.compute);
  }

  std::string model() const override { return gpu_->info.name; }

  Index pack_bytes(const Plan& plan, Index members) const override {
    return PackLayout(gpu_->steps.step_for(plan), members).bytes();
  }

  /// Tables are not counted, since they can be streamed. If they stay, the executor cuts the pack.
  Index free_bytes() const override { return gpu_->memory.room_for_all(); }

  /// Each kernel spreads a member over several multiprocessors.
  Index width() const override { return std::max(gpu_->info.multiprocessors / 8, 1); }

  /// A small member may have just one multiprocessor, and a large one has work for many.
  Index filling_pack(const Plan& plan) const override {
    constexpr double kFlopsOfAMultiprocessor = 1e8;
    const double taken = std::max(step_flops(plan) / kFlopsOfAMultiprocessor, 1.0);
    return std::max<Index>(static_cast<Index>(gpu_->info.multiprocessors / taken), 1);
  }

  /// A step of scoring then takes longer than launching it does.
  Index batch_factor() const override { return 32; }

  void leave() override { gpu_->use.reset(); }
  void enter() override { gpu_->use.emplace(number_); }

  bool has_tf32() const override { return gpu_->has_tf32(); }
  void configure(const TrainingKernels& wanted) override { gpu_->steps.configure(wanted); }
  void check(const Plan& plan) override { gpu_->steps.check(gpu_->steps.step_for(plan)); }

  std::vector<std::string> kernel_names(const Plan& plan) const override {
    return gpu_->steps.step_for(plan).names();
  }

  std::string library_versions() const override { return gpu_->steps.library_versions(); }
  double data_wait_seconds() const override { return gpu_->data_wait_seconds; }

  std::optional<cuda::GpuVitals> gpu_vitals() override {
    if (!monitor_) monitor_ = cuda::open_monitor(gpu_->info.pci_bus_id);
    return *monitor_ ? (*monitor_)() : cuda::GpuVitals{};
  }

  Index launches_per_step() const override { return gpu_->launches_per_step; }

  std::unique_ptr<Executor> load(const Plan& plan, const std::vector<Table>& tables) override {
    return make_cuda_executor(*gpu_, plan, tables);
  }

  std::vector<kernels::cases::KernelReport> check_kernels() override {
    return check_cuda_kernels(*gpu_);
  }

 private:
  int number_;
  std::unique_ptr<Gpu> gpu_;
  std::optional<cuda::Monitor> monitor_;  ///< Once it has been opened.
};

}  // namespace

std::unique_ptr<Device> make_cuda_device(int number, const cuda::DeviceInfo& info, ThreadPool& pool,
                                         const CudaOptions& options, const OnMessage& say) {
  return std::make_unique<CudaDevice>(number,
                                      std::make_unique<Gpu>(number, info, pool, options, say));
}

}  // namespace covey::engine
