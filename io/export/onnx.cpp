// ONNX's protobuf messages, with the field numbers of onnx.proto. Only these few are ever written,
// so the wire format is spelled here, and the weights go to the file without a copy.
#include "io/export/onnx.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <bit>
#include <limits>
#include <nlohmann/json.hpp>
#include <span>
#include <string_view>

#include "io/atomic_file.h"
#include "io/json.h"

namespace covey::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int kOnnxIrVersion = 8;  // The one that came with opset 17.
constexpr int kOnnxFloat = 1;
constexpr int kOnnxInt64 = 7;

class Protobuf {
 public:
  Protobuf& integer(int field, std::int64_t value) {
    varint(field << 3);
    return varint(value);
  }
  Protobuf& integers(int field, std::span<const std::int64_t> values) {
    for (const std::int64_t value : values) integer(field, value);
    return *this;
  }
  Protobuf& real(int field, float value) {
    varint(field << 3 | 5);
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }
  /// The start of a field whose content, of so many bytes, the caller writes.
  Protobuf& opening(int field, std::size_t size) {
    varint(field << 3 | 2);
    return varint(size);
  }
  Protobuf& text(int field, std::string_view content) {
    opening(field, content.size()).bytes_ += content;
    return *this;
  }
  Protobuf& message(int field, const Protobuf& inner) { return text(field, inner.bytes_); }

  const std::string& bytes() const { return bytes_; }

 private:
  Protobuf& varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
    return *this;
  }

  std::string bytes_;
};

Protobuf node_proto(const OnnxNode& node) {
  Protobuf proto;
  for (const std::string& input : node.inputs) proto.text(1, input);
  proto.text(2, node.output).text(3, node.output).text(4, node.op);
  for (const auto& [name, value] : node.attributes) {
    Protobuf attribute;  // Its field 20 says which of the others holds the value.
    attribute.text(1, name);
    if (const auto* real = std::get_if<float>(&value)) {
      attribute.real(2, *real).integer(20, 1);
    } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
      attribute.integer(3, *integer).integer(20, 2);
    } else {
      attribute.integers(8, std::get<Shape>(value)).integer(20, 7);
    }
    proto.message(5, attribute);
  }
  return proto;
}

Protobuf value_info_proto(const OnnxPort& port) {
  Protobuf shape;
  for (const OnnxAxis& axis : port.axes) {
    const auto* size = std::get_if<std::int64_t>(&axis);
    shape.message(1, size != nullptr ? Protobuf().integer(1, *size)
                                     : Protobuf().text(2, std::get<std::string>(axis)));
  }
  const Protobuf tensor_type = Protobuf().integer(1, kOnnxFloat).message(2, shape);
  return Protobuf()
      .text(1, port.name)
      .message(2, Protobuf().message(1, tensor_type))
      .text(3, port.description);
}

std::span<const std::byte> raw_data_of(const OnnxConstant& constant) {
  if (const auto* integers = std::get_if<std::vector<std::int64_t>>(&constant.values))
    return std::as_bytes(std::span(*integers));
  if (const auto* reals = std::get_if<std::vector<float>>(&constant.values))
    return std::as_bytes(std::span(*reals));
  return std::as_bytes(
      std::span(std::get<const float*>(constant.values), element_count(constant.shape)));
}

/// A graph's field for an initializer, up to where its raw data begins.
std::string initializer_opening(const OnnxConstant& constant) {
  const std::size_t size = raw_data_of(constant).size();
  const bool whole = std::holds_alternative<std::vector<std::int64_t>>(constant.values);
  Protobuf tensor;
  tensor.integers(1, constant.shape).integer(2, whole ? kOnnxInt64 : kOnnxFloat);
  tensor.text(8, constant.name).opening(9, size);
  return Protobuf().opening(5, tensor.bytes().size() + size).bytes() + tensor.bytes();
}

/// By way of JSON, which also mends text that is not UTF-8, as protobuf's must be.
std::string metadata_text(const Value& value) {
  const nlohmann::json json = nlohmann::json::parse(format_json({{"value", value}})).at("value");
  return json.is_string() ? json.get<std::string>() : json.dump();
}

}  // namespace

void write_onnx(const std::filesystem::path& file, const OnnxModel& model) {
  Protobuf graph;
  for (const OnnxNode& node : model.graph.nodes) graph.message(1, node_proto(node));
  graph.text(2, model.name);
  graph.message(11, value_info_proto(model.input)).message(12, value_info_proto(model.output));
  std::size_t graph_size = graph.bytes().size();
  for (const OnnxConstant& constant : model.graph.constants)
    graph_size += initializer_opening(constant).size() + raw_data_of(constant).size();

  Protobuf head;
  head.integer(1, kOnnxIrVersion).text(2, "covey").text(3, model.written_by);
  head.message(8, Protobuf().text(1, "").integer(2, kOnnxOpset));
  for (const auto& [key, value] : model.metadata)
    head.message(14, Protobuf().text(1, key).text(2, metadata_text(value)));
  head.opening(7, graph_size);
  if (head.bytes().size() + graph_size > std::size_t{std::numeric_limits<std::int32_t>::max()}) {
    throw InputError(fmt::format(
        "{}: the model takes {} MiB, and an ONNX file's limit is 2048; export one with --member",
        file.string(), graph_size >> 20));
  }

  AtomicFile out(file);
  out.write(head.bytes());
  out.write(graph.bytes());
  for (const OnnxConstant& constant : model.graph.constants) {
    out.write(initializer_opening(constant));
    out.write(raw_data_of(constant));
  }
  out.commit();
}

}  // namespace covey::io
