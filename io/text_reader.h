// Streams the text of a file as UTF-8 with LF line ends, however it was saved.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "io/byte_reader.h"

namespace covey::io {

/// Takes plain or gzipped files and pipes, UTF-8 and UTF-16, and LF, CRLF and CR line ends. A byte
/// that is not UTF-8 is taken as Windows-1252. A file that holds a zero byte is refused as binary.
/// It knows no lines, so they may be of any length.
class TextReader {
 public:
  /// "-" is standard input.
  explicit TextReader(const std::filesystem::path& file);

  /// The next block of whole characters, without byte-order marks; empty at the end.
  /// Valid until the next call of next() or peek().
  std::string_view next();
  /// What next() will give.
  std::string_view peek();

  const std::string& name() const { return name_; }

  /// Whether any of the text so far was taken as Windows-1252.
  bool is_legacy() const { return is_legacy_; }

  /// Throws the InputError "FILE: CAUSE".
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  enum class Encoding : std::uint8_t { unknown, bytes, utf16_little, utf16_big };

  void read_block();
  void detect_encoding(std::string_view start);
  std::string_view decode_bytes(std::string_view block);
  std::string_view decode_utf16(std::string_view block);
  void append_with_plain_line_ends(std::string_view block);

  std::string name_;
  ByteReader bytes_;
  Encoding encoding_ = Encoding::unknown;
  bool is_legacy_ = false;
  bool ended_ = false;
  std::string decoded_;
  std::string cut_character_;    ///< The start of a UTF-8 character that a block may have cut.
  char32_t high_surrogate_ = 0;  ///< The same for a UTF-16 pair.
  bool after_return_ = false;    ///< The same for CRLF.
  std::string text_;
  bool is_given_ = true;  ///< Whether next() has given `text_`.
};

/// A whole file, with every line ending in LF. One of more than `most_bytes` is refused.
std::string read_text(const std::filesystem::path& file, std::int64_t most_bytes);
/// The same, within the limit of a spec.
std::string read_text(const std::filesystem::path& file);

}  // namespace covey::io
