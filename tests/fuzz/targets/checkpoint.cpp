// Fuzzes the readers of .covey files, and of a run's run.json.
#include "io/checkpoint.h"

#include <cmath>
#include <cstring>

#include "../../io/image_files.h"
#include "io/checksum.h"
#include "io/run_file.h"
#include "target.h"

namespace covey::fuzz {
namespace {

constexpr std::size_t kPreambleBytes = 24;

std::size_t padded_size(std::size_t size) { return (size + 63) / 64 * 64; }

std::string saved_checkpoint(const io::Checkpoint& checkpoint) {
  io::write_checkpoint(put("checkpoint/out", ""), checkpoint);
  return testing::read_file(place("checkpoint/out"));
}

void read_covey_file(const Input& input) {
  const std::filesystem::path file = put("checkpoint/in", input.content);
  const io::Checkpoint found = input.option(1)
                                   ? io::read_checkpoint(file, input.option(0) ? "a" : "")
                                   : io::read_progress(file);
  expect(!found.members.empty(), "a checkpoint has a member");
  // By their bytes, since a NaN does not equal itself.
  without_refusal([&] {
    const std::string once = saved_checkpoint(found);
    expect(saved_checkpoint(io::read_progress(place("checkpoint/out"))) == once,
           "a checkpoint reads back as it was written");
  });
}

/// A header and data, under a preamble with the right checksum.
void read_sealed_header(const Input& input) {
  const auto hash = [](std::string_view bytes, std::uint64_t seed) {
    return io::checksum(std::as_bytes(std::span(bytes)), seed);
  };
  const std::string_view json = input.part(0);
  std::string file = "\211COVEY\r\n" + io::little_endian(io::kCheckpointFormat, 4) +
                     io::little_endian(std::ssize(json), 4);
  file += io::little_endian(static_cast<std::int64_t>(hash(json, hash(file, 0))), 8);
  file += json;
  file.resize(padded_size(file.size()));
  file += input.part(1);
  read_covey_file({.content = file, .options = input.options});
}

void read_run_json(const Input& input) {
  io::read_run_file(put("run/run.json", input.content).parent_path());
}

std::string unsealed(const std::string& file) {
  std::uint32_t size = 0;
  std::memcpy(&size, file.data() + 12, sizeof size);
  return file.substr(kPreambleBytes, size) + std::string(kBreak) +
         file.substr(padded_size(kPreambleBytes + size));
}

}  // namespace

Target checkpoint_target() {
  const std::string plain = saved_checkpoint({.members = {{.id = "a"}}});
  const std::string rich = saved_checkpoint(
      {.kind = io::CheckpointKind::ensemble,
       .model = "caf\xE9",
       .spec = "seed = 1\n",
       .task = {{"all", Value::List{Value(), true, 1, 0.5, HUGE_VAL, "x", Value::List{}}}},
       .data = {{"train", "9f3c"}},
       .members = {{.id = "a",
                    .step = 4,
                    .settings = {{"optimizer.lr", 1e-3}},
                    .tensors = {{"b", {{}, {7}}}, {"e", {{0, 3}, {}}}}},
                   {.id = "b", .weight = 0.5, .tensors = {{"w", {{2, 1}, {1, 2}}}}},
                   {.id = "c", .progress = {{"step", 2}}, .state = {{"m", {{1}, {3}}}}}}});
  return {
      .name = "checkpoint",
      .forms = {{read_covey_file, {plain, rich}},
                {read_sealed_header, {unsealed(plain), unsealed(rich)}},
                {read_run_json,
                 {R"({"format": 1, "seconds": {"train": 0.5}, "a": ["x", true, null]})"}}},
      .words =
          R"("model" "members" "ensemble" "state": "progress": {"hex":"ff"} {"real":"-inf"} null true )"
          R"([] {} "f32" "f64" "i64" "u8" "tensors": "shape": "settings": \u0000 \ud800)"};
}

}  // namespace covey::fuzz
