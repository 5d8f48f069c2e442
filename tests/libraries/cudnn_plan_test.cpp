// Plans from the installed cuDNN, for a description of an H100 that was written by hand. They need
// no GPU, and show that cuDNN takes covey's descriptors; they show neither results nor speed.
#ifdef COVEY_HAS_CUDNN
#include "kernels/cuda/libraries/cudnn_plan.h"

#include "helpers.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace covey::kernels::cuda::libraries {
namespace {

using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

ConvShape square(ConvShape shape) {
  shape.lines = shape.positions;
  shape.kernel_lines = shape.kernel;
  shape.line_stride = shape.stride;
  shape.line_padding = shape.padding;
  return shape;
}

std::vector<ConvShape> wide_shapes() {
  // In order: rows, positions, inputs, outputs, groups, kernel, stride, dilation and padding.
  return {square({128, 32, 64, 64, 1, 3, 1, 1, 1}), square({128, 16, 128, 256, 1, 3, 2, 1, 1}),
          square({64, 56, 256, 64, 1, 1, 1, 1, 0}), square({32, 16, 256, 256, 2, 3, 1, 1, 1}),
          {64, 1000, 320, 480, 1, 8, 1, 1, 0},      {64, 1000, 65, 67, 1, 3, 1, 4, 4}};
}

class CudnnPlans : public ::testing::Test {
 public:
  const Variable no_override{"NVIDIA_TF32_OVERRIDE", nullptr};
#ifdef __SANITIZE_ADDRESS__
  // The libraries that cuDNN loads leak when there is no driver. The fake counts covey's own.
  const __lsan::ScopedDisabler unwatched{};
#endif
  CudnnApi api;
  std::optional<Descriptor> h100;

  void SetUp() override {
    try {
      api = load_cudnn();
    } catch (const Refusal& refusal) {
      ASSERT_THAT(refusal.what(), HasSubstr("cannot load"));
      GTEST_SKIP() << refusal.what();
    }
    // The description's format is cuDNN's own, and changes with its version.
    if (api.get_version() / 100 != 919) {
      GTEST_SKIP() << "the description is for cuDNN 9.19, not " << api.get_version();
    }
    const std::string json =
        testing::read_file(testing::source_path("tests/libraries/h100-handwritten.json"));
    h100 = Descriptor(api, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, "device")
               .set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::ssize(json),
                    json.data())
               .finalize();
  }

  CudnnPlan plan(const PlanRequest& request) const {
    return find_plan(api, *h100, request, [](const CudnnPlan&) {});
  }
};

TEST_F(CudnnPlans, AreDeterministicAndKeepToThePrecision) {
  for (const ConvShape& shape : wide_shapes()) {
    EXPECT_TRUE(fills_device({.shape = shape}, {.multiprocessors = 132}));
    for (const Role result : kRoles) {
      for (const Precision precision : {Precision::fp32, Precision::tf32}) {
        SCOPED_TRACE(std::to_string(shape.inputs) + " inputs, role " + std::to_string(result));
        const PlanRequest request = request_for({Layer::conv, result, shape}, precision);
        const CudnnPlan found = plan(request);
        EXPECT_THAT(found.notes,
                    Not(Contains(AnyOf(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC,
                                       CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS,
                                       CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION))));
        EXPECT_EQ(found.uses_tensor_cores(), precision == Precision::tf32);
        EXPECT_LE(found.workspace_bytes, request.most_workspace_bytes);
        EXPECT_EQ(plan(request).engine, found.engine);
      }
    }
  }
}

TEST_F(CudnnPlans, ServeTheWideLayersOfResNetAndDnCnn) {
  const std::vector<ConvShape> shapes{
      square({128, 40, 64, 64, 1, 3, 1, 1, 1}),       // DnCNN
      square({64, 4, 512, 512, 1, 3, 1, 1, 1}),       // ResNet-18's last, on 32 x 32 images
      square({256, 56, 64, 256, 1, 1, 1, 1, 0}),      // ResNet-152's largest result
      square({256, 56, 128, 128, 1, 3, 2, 1, 1}),     // its first stride
      square({256, 14, 1024, 2048, 1, 1, 2, 1, 0})};  // its last shortcut
  for (const ConvShape& shape : shapes) {
    EXPECT_TRUE(fills_device({.shape = shape}, {.multiprocessors = 132}));
    for (const Role result : kRoles) {
      EXPECT_NO_THROW(plan(request_for({Layer::conv, result, shape}, Precision::fp32)))
          << shape.inputs << " inputs, role " << +result;
    }
  }
}

TEST_F(CudnnPlans, ExistForTheSmallShapesOfAStartUpCheck) {
  for (const Role result : kRoles) {
    for (const ConvShape& shape :
         {square({2, 7, 3, 5, 1, 3, 2, 1, 1}), ConvShape{3, 13, 6, 4, 2, 2, 1, 3, 2}}) {
      EXPECT_NO_THROW(plan(request_for({Layer::conv, result, shape}, Precision::fp32)));
    }
  }
}

// Left to itself, cuDNN would look for it in the heuristics, and abort if it were missing.
TEST_F(CudnnPlans, CublasLtIsLoadedBeforeCudnnNeedsIt) {
  EXPECT_THAT(testing::read_file("/proc/self/maps"), HasSubstr("libcublasLt.so"));
}

TEST_F(CudnnPlans, KeepToTheWorkspace) {
  PlanRequest request = request_for({.shape = wide_shapes().front()}, Precision::fp32);
  const Index unbounded = plan(request).workspace_bytes;
  ASSERT_GT(unbounded, 0);
  request.most_workspace_bytes = unbounded - 1;
  EXPECT_LT(plan(request).workspace_bytes, unbounded);
}

TEST_F(CudnnPlans, AWrongShapeIsRejected) {
  for (const Role result : kRoles) {
    const PlanRequest right = request_for({Layer::conv, result, wide_shapes()[4]}, Precision::fp32);
    PlanRequest shorter = right;
    --shorter.geometry.tensors[kOutput].sizes[3];
    EXPECT_THROW(plan(shorter), Refusal);
    PlanRequest other_axis = right;
    other_axis.geometry.padding[0] = 1;
    EXPECT_THROW(plan(other_axis), Refusal);
  }
}

TEST_F(CudnnPlans, TheirAddressesAreAcceptedWithOrWithoutAWorkspace) {
  alignas(256) std::array<std::byte, 1024> memory{};
  Buffers buffers{{&memory[256], &memory[512], &memory[768]}};
  EXPECT_NO_THROW(variant_pack(api, buffers));
  buffers.workspace = memory.data();
  EXPECT_NO_THROW(variant_pack(api, buffers));
}

}  // namespace
}  // namespace covey::kernels::cuda::libraries
#endif
