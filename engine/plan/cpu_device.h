// The CPU back end.
#pragma once

#include <memory>

#include "engine/plan/device.h"
#include "engine/plan/thread_pool.h"

namespace covey::engine {

/// Whether idle threads are offered the tiles of this call.
bool worth_sharing(const kernels::Call& call);

/// For a member where it lies. The arena has the plan's working bytes, and starts out as zeros.
Addresses host_addresses(const Plan& plan, MemberState& member, std::byte* arena,
                         const std::vector<Table>& tables);

/// The pool must outlive the device.
std::unique_ptr<Device> make_cpu_device(ThreadPool& pool);

}  // namespace covey::engine
