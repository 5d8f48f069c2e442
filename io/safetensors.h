// Reads and writes safetensors files.
#pragma once

#include <covey/shape.h>

#include <filesystem>
#include <map>
#include <string>

namespace covey::io {

struct Safetensors {
  std::map<std::string, Array, std::less<>> tensors{};
  std::map<std::string, std::string, std::less<>> metadata{};
};

/// Whether the file begins as one does.
bool is_safetensors(const std::filesystem::path& file);

/// F64, F32, F16 and BF16 tensors come as floats. Those of integers, such as batch norm's
/// num_batches_tracked, are left out.
Safetensors read_safetensors(const std::filesystem::path& file);

/// Replaces the file atomically, with F32 tensors.
void write_safetensors(const std::filesystem::path& file, const Safetensors& content);

}  // namespace covey::io
