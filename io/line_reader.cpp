// Streams the lines of a text file, however it was saved.
#include "io/line_reader.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>

#include "io/limits.h"
#include "io/text.h"
#include "io/unicode.h"

namespace covey::io {
namespace {

constexpr std::size_t kPeekBytes = 4 << 20;
constexpr std::size_t kLeastPeekLines = 3;

}  // namespace

LineReader::LineReader(const std::filesystem::path& file) : source_(file) {}

std::optional<std::string_view> LineReader::next() {
  const std::optional<std::size_t> size = find_line_end(0);
  if (!size) return std::nullopt;
  const std::string_view line(text_.data() + start_, *size);
  start_ += *size + 1;
  ++line_number_;
  return line;
}

std::vector<std::string_view> LineReader::peek(std::size_t count) {
  // Reading on moves the text, so the views are made afterwards.
  std::vector<std::size_t> starts{0};
  while (starts.size() <= count &&
         (starts.back() < kPeekBytes || starts.size() <= kLeastPeekLines)) {
    const std::optional<std::size_t> end = find_line_end(starts.back());
    if (!end) break;
    starts.push_back(*end + 1);
  }
  std::vector<std::string_view> lines;
  for (std::size_t i = 1; i < starts.size(); ++i) {
    const char* line = text_.data() + start_ + starts[i - 1];
    lines.emplace_back(line, starts[i] - starts[i - 1] - 1);
  }
  return lines;
}

void LineReader::fail(std::int64_t line, std::string_view cause) const {
  throw InputError(fmt::format("{}:{}: {}", name(), line, cause));
}

std::optional<std::size_t> LineReader::find_line_end(std::size_t from) {
  if (start_ + from == whole_ && !read_lines()) return std::nullopt;
  return text_.find('\n', start_ + from) - start_;
}

bool LineReader::read_lines() {
  text_.erase(0, start_);
  const std::size_t first = whole_ -= start_;
  start_ = 0;
  // A long line waits in pieces: growing one string would touch twice the memory.
  std::vector<std::string> pieces;
  std::size_t size = text_.size() - first;
  std::string_view block;
  for (std::size_t end = std::string_view::npos; end == std::string_view::npos;) {
    if (!block.empty()) pieces.emplace_back(block);
    block = source_.next();
    if (block.empty() && size == 0) return false;
    if (block.empty()) block = "\n";
    end = block.find('\n');
    size += std::min(end, block.size());
    if (size > std::size_t{kMaxLineBytes}) {
      fail(line_number_ + std::count(text_.data(), text_.data() + first, '\n') + 1,
           fmt::format("the line is longer than {} MiB, which is the limit; wrap or split it",
                       kMaxLineBytes / kMebibyte));
    }
  }
  text_.reserve(first + size + block.size());
  for (const std::string& piece : pieces) text_ += piece;
  whole_ = text_.size() + block.rfind('\n') + 1;
  text_ += block;
  const std::string_view lines(text_.data() + first, whole_ - first);
  if (!is_ascii(lines)) {
    const std::string tidy = normalized(lines);
    text_.replace(first, lines.size(), tidy);
    whole_ = first + tidy.size();
  }
  return true;
}

std::vector<ListedName> read_name_list(const std::filesystem::path& file) {
  std::vector<ListedName> names;
  LineReader lines(file);
  while (const std::optional<std::string_view> line = lines.next()) {
    std::string_view name = trim(*line);
    if (name.starts_with("# ") || is_markdown_fence(name)) continue;
    if (name.size() > 2 && name.starts_with('"') && name.find('"', 1) == name.size() - 1) {
      name = trim(name.substr(1, name.size() - 2));
    }
    if (!name.empty()) names.push_back({lines.line_number(), std::string(name)});
  }
  return names;
}

}  // namespace covey::io
