// Streams the lines of a text file, however it was saved.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/text_reader.h"

namespace covey::io {

/// Cuts what a TextReader gives into lines, which come normalized (unicode.h) and without their
/// end. A line over the limit is refused.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& file);

  /// Valid until the next call of next() or peek().
  std::optional<std::string_view> next();

  /// The lines that next() will give, up to `count`; fewer if they pass a few megabytes, but then
  /// at least three. Valid as long as a line from next() is.
  std::vector<std::string_view> peek(std::size_t count);

  const std::string& name() const { return source_.name(); }

  /// To look at the text, or to read it in another way, before any line is read.
  TextReader& source() { return source_; }
  const TextReader& source() const { return source_; }

  /// Of the line that next() gave last, from 1.
  std::int64_t line_number() const { return line_number_; }

  /// Throws the InputError "FILE:LINE: CAUSE".
  [[noreturn]] void fail(std::string_view cause) const { fail(line_number_, cause); }
  [[noreturn]] void fail(std::int64_t line, std::string_view cause) const;

  /// Throws the InputError "FILE: CAUSE".
  [[noreturn]] void fail_file(std::string_view cause) const { source_.fail(cause); }

 private:
  /// The distance from `start_` to the first line end at or after `from`, reading on as needed.
  std::optional<std::size_t> find_line_end(std::size_t from);
  bool read_lines();

  TextReader source_;
  std::string text_;
  std::size_t start_ = 0;  ///< Where the next line starts in `text_`.
  std::size_t whole_ = 0;  ///< Where its whole lines end.
  std::int64_t line_number_ = 0;
};

struct ListedName {
  std::int64_t line = 0;
  std::string text{};
};

/// The names of classes or files that stand one on each line, trimmed and without double quotes
/// round them. Empty lines, a Markdown fence and comments that open with "# " are passed over.
std::vector<ListedName> read_name_list(const std::filesystem::path& file);

}  // namespace covey::io
