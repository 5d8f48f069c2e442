// Arrays as IDX and NumPy files store them.
#pragma once

#include <covey/shape.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "io/sets/bytes.h"
#include "io/sets/sources.h"

namespace covey::io {

struct ElementType {
  char kind = 'u';        ///< NumPy's letter: b, u, i and f are numbers, and S and U are text.
  std::int64_t size = 1;  ///< In bytes.
  bool big_endian = false;

  bool is_text() const { return kind == 'S' || kind == 'U'; }
};

struct StoredArray {
  std::string name{};  ///< For messages.
  Shape shape{};
  Shape strides{};  ///< In bytes.
  ElementType type{};
  Bytes bytes{};  ///< From the first element on.

  /// The element that many bytes from the first.
  double number_at(std::int64_t offset) const;
  std::string text_at(std::int64_t offset) const;

  /// Throws the InputError "NAME: CAUSE".
  [[noreturn]] void fail(std::string_view cause) const;
};

/// Whether a file that starts so is IDX or .npy.
bool opens_array(std::string_view start);

/// Reads the header alone.
Shape array_shape(const Source& source);

/// Maps the file, unless it is compressed. The array has at least one axis and one element.
StoredArray read_array(const Source& source);

}  // namespace covey::io
