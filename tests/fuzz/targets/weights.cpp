// Fuzzes the readers of weights from elsewhere: safetensors, and DeepBind's released models.
#include "../../io/image_files.h"
#include "io/safetensors.h"
#include "models/deepbind/released.h"
#include "target.h"

namespace covey::fuzz {
namespace {

void check_weights(const Weights& weights) {
  for (const auto& [name, array] : weights) {
    expect(element_count(array.shape) == std::ssize(array.values), "a tensor fills its shape");
  }
}

void read_tensors_file(const Input& input) {
  const io::Safetensors found = io::read_safetensors(put("weights/in", input.content));
  expect(io::is_safetensors(place("weights/in")), "what is read as safetensors is known as such");
  check_weights(found.tensors);
  without_refusal([&] {
    io::write_safetensors(place("weights/out"), found);
    const io::Safetensors again = io::read_safetensors(place("weights/out"));
    expect(again.metadata == found.metadata && again.tensors.size() == found.tensors.size(),
           "safetensors read back as they were written");
  });
}

std::string with_header_size(const Input& input) {
  return io::little_endian(std::ssize(input.part(0)), 8)
      .append(input.part(0))
      .append(input.part(1));
}

void read_tensors_header(const Input& input) {
  read_tensors_file({.content = with_header_size(input)});
}

void read_released_model(const Input& input) {
  check_weights(models::read_released_deepbind(put("weights/in", input.content)).weights);
}

}  // namespace

Target weights_target() {
  const std::string tensors =
      R"({"__metadata__":{"a":"b"},"w":{"dtype":"F32","shape":[1,2],"data_offsets":[0,8]},)"
      R"("h":{"dtype":"F16","shape":[2],"data_offsets":[8,12]},)"
      R"("n":{"dtype":"I32","shape":[],"data_offsets":[12,16]}}~~~~0123456789abcdef)";
  const std::string released =
      "# deepbind 0.1\nreverse_complement = 1\nnum_detectors = 1\ndetector_len = 2\n"
      "detectors = 1,2,3,4,5,6,7,8\nthresholds = -1.5\n";
  return {
      .name = "weights",
      .forms = {{read_tensors_file, {with_header_size({.content = tensors})}},
                {read_tensors_header,
                 {tensors, R"({"e":{"dtype":"F64","shape":[0,3,3],"data_offsets":[0,0]}})"}},
                {read_released_model,
                 {released + "has_avg_pooling = 0\nnum_hidden = 0\nweights1 = 1\nbiases1 = 0\n",
                  released + "has_avg_pooling = 1\nnum_hidden = 2\nweights1 = 1,2,3,4\n"
                             "biases1 = 0,1\nweights2 = 1,2\nbiases2 = 3\n"}}},
      .words = R"("F64" "F32" "F16" "BF16" "I64" "U8" "BOOL" "__metadata__" null [] {} \u0000)"};
}

}  // namespace covey::fuzz
