// Streams the bytes of a file or pipe, plain or gzipped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "io/descriptor.h"

namespace covey::io {

/// Tells gzip by content, not by name, and reads every member, so bgzip works too. A damaged or
/// truncated gzip file and other kinds of compression are refused.
class ByteReader {
 public:
  static constexpr std::size_t kBlockSize = 1 << 16;

  /// How far gzip may grow: freely, for a caller that knows how much it needs, or as limits.h says.
  enum class Growth : std::uint8_t { free, limited };

  /// "-" is standard input.
  explicit ByteReader(const std::filesystem::path& file, Growth growth = Growth::free);
  ~ByteReader();
  ByteReader(const ByteReader&) = delete;
  ByteReader& operator=(const ByteReader&) = delete;

  /// The next kBlockSize bytes; fewer at the end, and then none. Valid until the next call.
  std::string_view next();

 private:
  struct Gzip;

  void refill();
  std::string inflate_block();
  void inflate_ahead();
  [[noreturn]] void fail(std::string_view cause) const;

  std::string name_;
  Growth growth_;
  Descriptor descriptor_;
  std::string block_;
  std::string_view unread_;  ///< The rest of `block_`.
  bool ended_ = false;
  std::unique_ptr<Gzip> gzip_;
};

}  // namespace covey::io
