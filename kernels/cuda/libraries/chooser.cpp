// The choice of a library's kernel for a call.
#include "kernels/cuda/libraries/chooser.h"

#include <cstdlib>
#include <limits>

#include "kernels/cuda/libraries/pack_kernel.h"

namespace covey::kernels::cuda::libraries {
namespace {

/// NVIDIA defines the value 0, which turns tf32 off in its libraries, and reserves the others.
std::string tf32_override() {
  const char* value = std::getenv("NVIDIA_TF32_OVERRIDE");
  return value == nullptr ? "" : value;
}

/// A library, or why it could not be opened. It is tried once.
struct Slot {
  Opener open;
  std::unique_ptr<Library> library{};
  std::string why_not{};
  bool in_use = false;

  Library& get() {
    if (!library && why_not.empty()) {
      try {
        library = open();
      } catch (const Refusal& refusal) {
        why_not = refusal.what();
      }
    }
    if (!library) throw Refusal(why_not);
    return *library;
  }
};

struct Answer {
  Product product{};
  std::optional<Routine> routine{};
  std::string why_not{};
};

class Chooser final : public Libraries {
 public:
  Chooser(Target target, Opener for_conv, Opener for_dense)
      : target_(std::move(target)), conv_{std::move(for_conv)}, dense_{std::move(for_dense)} {}

  LibraryChoice choose(const Call& call) override {
    const std::optional<BoundProduct> bound = product_of(call);
    if (!bound || !fills_device(bound->product, target_.device)) return {};
    return choice(call, bound->product, is_aligned(*bound) ? Addresses::aligned : Addresses::any);
  }

  LibraryChoice choose_at_any_size(const Call& call) override {
    const std::optional<BoundProduct> bound = product_of(call);
    if (!bound) return {};
    return choice(call, bound->product, Addresses::any);
  }

  std::string versions() const override {
    std::string text;
    for (const Slot* slot : {&conv_, &dense_}) {
      if (slot->in_use) text += (text.empty() ? "" : ", ") + slot->library->version();
    }
    return text;
  }

 private:
  LibraryChoice choice(const Call& call, const Product& product, Addresses addresses) {
    auto known = std::ranges::find(answers_, product, &Answer::product);
    if (known == answers_.end()) {
      Answer answer{product};
      try {
        answer.routine = routine_for(product);
      } catch (const Refusal& refusal) {
        answer.why_not = refusal.what();
      }
      known = answers_.insert(known, std::move(answer));
    }
    if (!known->routine) return {.why_not = known->why_not};
    return {.kernel = pack_kernel(call, *known->routine, addresses)};
  }

  Routine routine_for(const Product& product) {
    for (const Role role : kRoles) {
      const Index elements = product.elements(role);
      if (elements < 1 || elements > std::numeric_limits<std::int32_t>::max()) {
        throw Refusal("cuDNN and cuBLAS take tensors of 1 to 2^31 - 1 elements, not " +
                      std::to_string(elements));
      }
    }
    const Target allowed{target_.device, precision()};
    Slot& slot = product.layer == Layer::conv ? conv_ : dense_;
    Routine routine = slot.get().routine_for(product, allowed);
    slot.in_use = true;
    return routine;
  }

  Precision precision() const {
    const std::string setting = tf32_override();
    if (target_.device.compute < 80 || setting == "0") return Precision::fp32;
    if (target_.precision == Precision::fp32 && !setting.empty()) {
      throw Refusal("NVIDIA_TF32_OVERRIDE=" + setting +
                    " may make cuDNN and cuBLAS round to tf32; unset it, or ask for tf32");
    }
    return target_.precision;
  }

  Target target_;
  Slot conv_;
  Slot dense_;
  std::vector<Answer> answers_;  ///< After the libraries, since its routines must end before them.
};

}  // namespace

std::unique_ptr<Libraries> make_chooser(const Target& target, Opener for_conv, Opener for_dense) {
  return std::make_unique<Chooser>(target, std::move(for_conv), std::move(for_dense));
}

}  // namespace covey::kernels::cuda::libraries
