// A library's kernel for a pack. Tensors that the library cannot take where they lie go through the
// workspace; the library is called for each member; the epilogue and the moments follow.
//
// The workspace is the routine's own, and then each member's copies.
#include "kernels/cuda/libraries/pack_kernel.h"

#include <fmt/core.h>

#include "kernels/cuda/totals.h"

namespace covey::kernels::cuda::libraries {
namespace {

constexpr Index kWorkspaceAlignment = 256;

bool is_aligned(View<float> view) {
  return reinterpret_cast<std::uintptr_t>(view.address) % kAlignment == 0 &&
         view.member_stride % kAlignment == 0;
}

/// For a kernel that needs no workspace, and is the same on any device.
void enqueue_own(const Call& call, const Pack& pack) { choose(call, {}).enqueue(call, pack); }

class PackKernel {
 public:
  PackKernel(const Product& product, Routine routine, Addresses addresses)
      : product_(product), routine_(std::move(routine)) {
    for (const Role role : kRoles) {
      if (addresses == Addresses::aligned && !is_transposed(role)) continue;
      places_[role] = member_bytes_;
      member_bytes_ += round_up(product.elements(role) * Index{sizeof(float)}, kWorkspaceAlignment);
    }
  }

  Index shared_bytes() const { return round_up(routine_.workspace_bytes, kWorkspaceAlignment); }
  Index member_bytes() const { return member_bytes_; }

  void operator()(const Call& call, const Pack& pack) const {
    const std::optional<BoundProduct> bound = product_of(call);
    if (!bound || bound->product != product_) {
      throw Error(fmt::format("{}: {} was chosen for another call", name(call), routine_.name));
    }
    std::array<View<float>, 3> tensors = bound->tensors;
    for (const Role role : kRoles) {
      if (is_aligned(tensors[role]) && !is_transposed(role)) continue;
      if (!places_[role]) {
        throw Error(fmt::format("{}: {} was chosen for operands aligned to {} bytes", name(call),
                                routine_.name, kAlignment));
      }
      tensors[role] = {pack.workspace + shared_bytes() + *places_[role], member_bytes_};
      if (role != product_.result) move(role, bound->tensors[role], tensors[role], pack);
    }

    for (Index member = 0; member < pack.members; ++member) {
      Buffers buffers{.workspace = routine_.workspace_bytes > 0 ? pack.workspace : nullptr};
      for (const Role role : kRoles) {
        buffers.tensors[role] =
            static_cast<std::byte*>(tensors[role].address) + member * tensors[role].member_stride;
      }
      routine_.enqueue(buffers, pack.stream);
    }

    const View<float> result = bound->tensors[product_.result];
    if (tensors[product_.result] != result) {
      move(product_.result, tensors[product_.result], result, pack);
    }
    if (bound->epilogue.does_anything()) enqueue_epilogue(bound->epilogue, pack);
  }

 private:
  bool is_transposed(Role role) const { return role == kWeight && routine_.transposes_weight; }

  /// Into the workspace for an input, and out of it for the result.
  void move(Role role, View<float> from, View<float> to, const Pack& pack) const {
    const In<float> source{from.address, from.member_stride};
    const Index count = product_.elements(role);
    if (is_transposed(role)) {
      const Index outputs = product_.shape.outputs;
      const Index rows = role == product_.result ? outputs : count / outputs;
      enqueue_own(Transpose{1, rows, count / rows, 1, source, to}, pack);
    } else {
      enqueue_own(Slice{1, count, 0, count, source, to}, pack);
    }
  }

  Product product_;
  Routine routine_;
  std::array<std::optional<Index>, 3> places_{};  ///< By role, in a member's part of the workspace.
  Index member_bytes_ = 0;
};

}  // namespace

bool is_aligned(const BoundProduct& bound) {
  return std::ranges::all_of(bound.tensors, [](View<float> view) { return is_aligned(view); });
}

Kernel pack_kernel(const Call& call, const Routine& routine, Addresses addresses) {
  const PackKernel kernel(product_of(call).value().product, routine, addresses);
  const Kernel product{.name = fmt::format("{} ({}, {})", name(call), routine.name,
                                           routine.rounds_to_tf32 ? "tf32" : "fp32"),
                       .enqueue = kernel,
                       .workspace_bytes_per_member = kernel.member_bytes(),
                       .workspace_bytes_shared = kernel.shared_bytes(),
                       .rounds_to_tf32 = routine.rounds_to_tf32};
  const auto* conv = std::get_if<Conv>(&call);
  return conv != nullptr && conv->moments ? followed_by_moments(product, conv->shape) : product;
}

}  // namespace covey::kernels::cuda::libraries
