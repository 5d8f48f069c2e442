// A convolution or a dense layer as a library sees it, and the rule for which ones it is given.
#pragma once

#include <array>
#include <optional>

#include "kernels/cuda/cuda.h"
#include "kernels/cuda/epilogue.h"

namespace covey::kernels::cuda::libraries {

enum class Layer : std::uint8_t { conv, dense };

/// The three tensors of a layer, as indices. Each stands for its gradient too.
enum Role : std::uint8_t { kInput, kWeight, kOutput };
inline constexpr std::array kRoles{kInput, kWeight, kOutput};

/// One member's arithmetic, without its epilogue: two of the tensors give the third.
struct Product {
  Layer layer = Layer::conv;
  Role result = kOutput;
  ConvShape shape{};  ///< A dense layer has one position and one tap.

  Index elements(Role role) const;
  bool operator==(const Product&) const = default;
};

struct BoundProduct {
  Product product{};
  std::array<View<float>, 3> tensors{};  ///< By role.
  Epilogue epilogue{};
};

/// Nothing for a call that no library can express: another op, ragged rows, or padding that is not
/// zero.
std::optional<BoundProduct> product_of(const Call& call);

/// Below this a group is bound by memory, and a library's tiles are mostly empty.
inline constexpr Index kLeastChannels = 64;

/// About 20 microseconds of fp32 on an H100, against 1 or 2 between the nodes of a graph.
inline constexpr Index kLeastFlopsPerMultiprocessor = Index{1} << 23;

/// Whether one member is worth a launch of its own. cuDNN does not promise to run a convolution's
/// groups together, as covey's kernels do, so each of them must be.
bool fills_device(const Product& product, const DeviceInfo& device);

}  // namespace covey::kernels::cuda::libraries
