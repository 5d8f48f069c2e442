// Writes an ONNX model with one input and one output, both of floats.
#pragma once

#include <covey/shape.h>
#include <covey/value.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace covey::io {

inline constexpr int kOnnxOpset = 17;

using OnnxAttributes = std::map<std::string, std::variant<std::int64_t, float, Shape>>;

struct OnnxNode {
  std::string op{};
  std::vector<std::string> inputs{};
  std::string output{};
  OnnxAttributes attributes{};

  bool operator==(const OnnxNode&) const = default;
};

struct OnnxConstant {
  std::string name{};
  Shape shape{};
  /// Floats that are pointed at, as weights are, must last until the file is written.
  std::variant<std::vector<float>, std::vector<std::int64_t>, const float*> values{};

  bool operator==(const OnnxConstant&) const = default;
};

/// A size, or the name of an axis that may have any.
using OnnxAxis = std::variant<std::int64_t, std::string>;

struct OnnxPort {
  std::string name{};
  std::vector<OnnxAxis> axes{};
  std::string description{};
};

struct OnnxGraph {
  std::vector<OnnxNode> nodes{};  ///< Each after those that it reads.
  std::vector<OnnxConstant> constants{};

  bool operator==(const OnnxGraph&) const = default;
};

struct OnnxModel {
  std::string name{};
  std::string written_by{};  ///< covey's version.
  OnnxPort input{};
  OnnxPort output{};
  OnnxGraph graph{};
  Settings metadata{};  ///< Text is stored as it is, and any other value as JSON.
};

/// Replaces the file atomically. Throws InputError if it would pass the format's 2 GiB.
void write_onnx(const std::filesystem::path& file, const OnnxModel& model);

}  // namespace covey::io
