// Streams the text of a file as UTF-8 with LF line ends, however it was saved.
#include "io/text_reader.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/data_paths.h"
#include "io/limits.h"
#include "io/text.h"
#include "io/unicode.h"

namespace covey::io {

TextReader::TextReader(const std::filesystem::path& file)
    : name_(shown_path(file)), bytes_(file, ByteReader::Growth::limited) {}

std::string_view TextReader::next() {
  const std::string_view block = peek();
  is_given_ = true;
  return block;
}

std::string_view TextReader::peek() {
  if (std::exchange(is_given_, false)) text_.clear();
  while (text_.empty() && !ended_) read_block();
  return text_;
}

void TextReader::fail(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", name_, cause));
}

void TextReader::read_block() {
  std::string_view block = bytes_.next();
  ended_ = block.size() < ByteReader::kBlockSize;
  if (encoding_ == Encoding::unknown) detect_encoding(block);
  block = encoding_ == Encoding::bytes ? decode_bytes(block) : decode_utf16(block);
  if (block.find('\0') != std::string_view::npos) {
    fail("the file holds zero bytes, so it is binary or damaged; expected text");
  }
  // A mark may stand anywhere, since files get joined with `cat` and `paste`.
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  while (!block.empty()) {
    const std::size_t mark = std::min(block.find(kMark), block.size());
    append_with_plain_line_ends(block.substr(0, mark));
    block.remove_prefix(std::min(mark + kMark.size(), block.size()));
  }
}

void TextReader::detect_encoding(std::string_view start) {
  using namespace std::string_view_literals;
  if (start.starts_with("\xFF\xFE\0\0"sv) || start.starts_with("\0\0\xFE\xFF"sv)) {
    fail("the text is in UTF-32; save it as UTF-8");
  }
  // Without a mark, UTF-16 shows in the zero halves of its first ASCII characters.
  const auto has_ascii_at = [start](std::size_t half) {
    const std::size_t size = std::min<std::size_t>(start.size(), 16);
    for (std::size_t i = 0; i + 1 < size; i += 2) {
      const auto letter = static_cast<unsigned char>(start[i + half]);
      if (letter < '\t' || letter > '~' || start[i + 1 - half] != '\0') return false;
    }
    return size >= 4;
  };
  encoding_ = Encoding::bytes;
  if (start.starts_with("\xFF\xFE") || has_ascii_at(0)) encoding_ = Encoding::utf16_little;
  if (start.starts_with("\xFE\xFF") || has_ascii_at(1)) encoding_ = Encoding::utf16_big;
}

std::string_view TextReader::decode_bytes(std::string_view block) {
  if (cut_character_.empty() && is_ascii(block)) return block;
  decoded_ = std::exchange(cut_character_, {}).append(block);
  // A character has up to four bytes, of which only the first is 0xC0 or more.
  for (std::size_t tail = 1; tail <= 3 && !ended_ && cut_character_.empty(); ++tail) {
    const std::size_t start = decoded_.size() - tail;
    if (static_cast<unsigned char>(decoded_[start]) < 0xC0) continue;
    cut_character_ = decoded_.substr(start);
    decoded_.resize(start);
  }
  if (!is_utf8(decoded_)) {
    is_legacy_ = true;
    decoded_ = as_utf8(decoded_);
  }
  return decoded_;
}

std::string_view TextReader::decode_utf16(std::string_view block) {
  static_assert(ByteReader::kBlockSize % 2 == 0, "only the last block may cut a unit in two");
  if (block.size() % 2 != 0) fail("the UTF-16 text ends in the middle of a character");
  const std::size_t high = encoding_ == Encoding::utf16_little ? 1 : 0;
  decoded_.clear();
  for (std::size_t i = 0; i < block.size(); i += 2) {
    char32_t code = static_cast<unsigned char>(block[i + high]) * 256U +
                    static_cast<unsigned char>(block[i + 1 - high]);
    const bool is_second_half = (code & 0xFC00U) == 0xDC00;
    if (is_second_half != (high_surrogate_ != 0)) fail("the UTF-16 text is damaged");
    if ((code & 0xFC00U) == 0xD800) {
      high_surrogate_ = code;
      continue;
    }
    if (is_second_half) code = 0x10000 + ((high_surrogate_ & 0x3FFU) << 10U) + (code & 0x3FFU);
    high_surrogate_ = 0;
    append_utf8(decoded_, code);
  }
  if (ended_ && high_surrogate_ != 0) fail("the UTF-16 text ends in the middle of a character");
  return decoded_;
}

void TextReader::append_with_plain_line_ends(std::string_view block) {
  while (!block.empty()) {
    if (after_return_ && block.front() == '\n') block.remove_prefix(1);
    const std::size_t end = block.find('\r');
    text_ += block.substr(0, end);
    after_return_ = end != std::string_view::npos;
    if (!after_return_) return;
    text_ += '\n';
    block.remove_prefix(end + 1);
  }
}

std::string read_text(const std::filesystem::path& file, std::int64_t most_bytes) {
  TextReader reader(file);
  std::string text;
  for (std::string_view block = reader.next(); !block.empty(); block = reader.next()) {
    if (std::ssize(text) + std::ssize(block) > most_bytes) {
      reader.fail(fmt::format(
          "the text is longer than {} MiB, the limit for such a file; is it the right one?",
          most_bytes / kMebibyte));
    }
    text += block;
  }
  if (!text.empty() && text.back() != '\n') text += '\n';
  return text;
}

std::string read_text(const std::filesystem::path& file) { return read_text(file, kMaxSpecBytes); }

}  // namespace covey::io
