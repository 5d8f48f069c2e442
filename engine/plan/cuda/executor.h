// The CUDA executor, and the GPU as it sees it.
#pragma once

#include <memory>
#include <optional>

#include "engine/plan/cuda/step.h"

namespace covey::engine {

/// What the executors of one device share. Its parts refer to each other.
struct Gpu {
  Gpu(int number, const cuda::DeviceInfo& device_info, ThreadPool& threads,
      CudaOptions cuda_options, OnMessage on_message);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  bool has_tf32() const { return info.compute >= 80; }

  /// First, so that all the rest is made and released on this device.
  std::optional<cuda::UseDevice> use;
  cuda::DeviceInfo info;
  ThreadPool& pool;
  CudaOptions options;
  OnMessage say;
  cuda::Stream stream = cuda::make_stream();
  DeviceMemory memory;
  CudaSteps steps;

  double data_wait_seconds = 0;
  Index launches_per_step = 0;  ///< The most of any captured step of training.
  bool told_of_streaming = false;
  bool told_of_shrinking = false;
};

/// It runs no kernel that has not passed the start-up check.
std::unique_ptr<Executor> make_cuda_executor(Gpu& gpu, const Plan& plan, std::vector<Table> tables);

}  // namespace covey::engine
