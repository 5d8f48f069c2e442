// Takes stretches from a genome by its index. An index often outlives its genome, and a file's time
// says little after a copy, so the index is held against the bytes: every record must have its
// header just where the last one ends, and every stretch its line ends in their places.
#include "io/genome_index.h"

#include <covey/error.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "io/line_reader.h"
#include "io/seekable_file.h"
#include "io/text.h"

namespace covey::io {
namespace {

constexpr std::string_view kBlanksBetweenRecords = " \t\r\n";
constexpr std::int64_t kMostBytesBetweenRecords = 1 << 20;

struct IndexedRecord {
  std::string name{};
  std::int64_t length = 0;
  std::int64_t offset = 0;  ///< Of its first base.
  std::int64_t line_bases = 0;
  std::int64_t line_bytes = 0;

  std::int64_t offset_of(std::int64_t position) const {
    return offset + position / line_bases * line_bytes + position % line_bases;
  }
  std::int64_t end() const { return length == 0 ? offset : offset_of(length - 1) + 1; }
};

std::optional<IndexedRecord> parse_index_line(std::string_view line, std::int64_t genome_size) {
  IndexedRecord record{.name = std::string(line.substr(0, line.find('\t')))};
  const char* at = line.data() + record.name.size();
  const char* const end = line.data() + line.size();
  for (std::int64_t* field :
       {&record.length, &record.offset, &record.line_bases, &record.line_bytes}) {
    if (at == end || *at != '\t') return std::nullopt;
    const auto [next, error] = std::from_chars(at + 1, end, *field);
    if (error != std::errc() || *field < 0 || *field > genome_size) return std::nullopt;
    at = next;
  }
  const std::int64_t line_end = record.line_bytes - record.line_bases;
  const bool has_lines = record.line_bases > 0 && line_end >= 0 && line_end <= 2;
  if (at != end || (record.length > 0 && !has_lines)) return std::nullopt;
  return record;
}

class IndexedGenome {
 public:
  IndexedGenome(GenomeQuery& query, const std::function<void()>& pulse)
      : query_(&query), pulse_(&pulse), file_(query.genome()) {}

  /// False if the index does not fit.
  bool read(const std::filesystem::path& index) {
    LineReader lines(index);
    std::int64_t end = 0;
    while (const std::optional<std::string_view> line = lines.next()) {
      if (line->empty()) continue;
      const std::optional<IndexedRecord> record = parse_index_line(*line, file_.size());
      if (!record || !has_header(*record, end)) return false;
      for (Chromosome* chromosome : query_->claim(record->name)) {
        chromosome->length = record->length;
        for (Stretch* stretch : chromosome->stretches_by_start()) {
          if (!fill(*stretch, *record)) return false;
          (*pulse_)();
        }
      }
      end = record->end();
    }
    const std::optional<std::string> rest = between(end, file_.size());
    return end > 0 && rest && rest->find_first_not_of(kBlanksBetweenRecords) == std::string::npos;
  }

 private:
  std::optional<std::string> between(std::int64_t from, std::int64_t to) {
    if (to < from || to - from > kMostBytesBetweenRecords) return std::nullopt;
    return file_.read(from, to - from);
  }

  /// Whether the record's header line is all that lies between `from` and its bases.
  bool has_header(const IndexedRecord& record, std::int64_t from) {
    const std::optional<std::string> text = between(from, record.offset);
    if (!text) return false;
    const std::size_t start = text->find_first_not_of(kBlanksBetweenRecords);
    if (start == std::string::npos || (*text)[start] != '>' ||
        text->find('\n', start) != text->size() - 1) {
      return false;
    }
    const std::string_view header = trim(std::string_view(*text).substr(start + 1));
    return header.substr(0, header.find_first_of(kBlanksBetweenRecords)) == record.name;
  }

  bool fill(Stretch& stretch, const IndexedRecord& record) {
    const std::int64_t start = std::max<std::int64_t>(stretch.start, 0);
    const std::int64_t end = std::min(stretch.end, record.length);
    if (start >= end) return true;
    // Whole lines around the stretch show a changed wrapping, which it might be too short to show.
    constexpr std::int64_t kMargin = 256;
    const std::int64_t first = std::max<std::int64_t>(start - kMargin, 0);
    const std::int64_t last = std::min(end + kMargin, record.length) - 1;
    const std::int64_t offset = record.offset_of(first);
    std::int64_t position = first;
    std::int64_t column = first % record.line_bases;
    stretch.letters.reserve(end - start);
    for (const char letter : file_.read(offset, record.offset_of(last) + 1 - offset)) {
      if (column >= record.line_bases) {
        if (letter != '\n' && letter != '\r') return false;
      } else {
        if (letter == '>' || static_cast<unsigned char>(letter) <= ' ') return false;
        if (position >= start && position < end) stretch.letters += letter;
        ++position;
      }
      if (++column == record.line_bytes) column = 0;
    }
    return true;
  }

  GenomeQuery* query_;
  const std::function<void()>* pulse_;
  SeekableFile file_;
};

}  // namespace

IndexUse read_by_index(GenomeQuery& query, const std::function<void()>& pulse) {
  const std::filesystem::path index = query.genome().string() + ".fai";
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(index, ignored) || !SeekableFile::can_read(query.genome()))
    return IndexUse::none;
  bool fits = false;
  try {
    fits = IndexedGenome(query, pulse).read(index);
  } catch (const InputError&) {
    fits = false;  // If the fault is the genome's own, the pass over it will name it.
  }
  if (!fits) query.clear();
  return fits ? IndexUse::used : IndexUse::unfit;
}

}  // namespace covey::io
